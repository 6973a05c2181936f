// Infers types across functions. A call gets the types that its function gives for its own
// arguments. The body itself keeps what holds for all its calls: with arguments of 2×8 and 4×8,
// ?×8. What a loop carries is widened in the same way, round after round, until it settles.
#include "core/analysis/model_inference.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/analysis/calls.h"
#include "core/graph/op_reader.h"
#include "core/graph/order.h"
#include "core/ops/inference.h"
#include "core/ops/shapes.h"

namespace grapnel {
namespace {

using Types = std::vector<TensorType>;

constexpr int kMaxCallDepth = 32;
constexpr int kMaxBodyRounds = 8;
// Each distinct call infers its function anew, within this multiple of the model's size.
constexpr std::int64_t kCallBudgetPerNode = 16;

Types either(Types a, const Types& b) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] = either(a[i], i < b.size() ? b[i] : TensorType());
  return a;
}

class ModelInference {
 public:
  explicit ModelInference(Model& model)
      : model_(model),
        calls_(model),
        arguments_(model.functions.size()),
        answers_(model.functions.size()),
        budget_(kCallBudgetPerNode * (std::int64_t{model.nextId} + 1000)) {}

  void run() {
    for (const int function : calls_.callersFirst()) {
      if (model_.functions[function].exported || calls_.isUnderRecursion(function))
        arguments_[function] = Types();
      Graph& graph = model_.functions[function].graph;
      inferBody(function, arguments_[function].value_or(Types()), graph);
      if (model_.functions.size() > 1) recordCalls(graph);
    }
  }

 private:
  void inferBody(int function, const Types& arguments, Graph& body) {
    const std::vector<NodeId>& argumentIds = model_.functions[function].arguments;
    const auto infer = [&](const Graph& graph, const Node& node) {
      Types outputs = inferOutputs(graph, node);
      const auto position = static_cast<std::size_t>(
          std::ranges::lower_bound(argumentIds, node.id) - argumentIds.begin());
      if (node.is(Kind::Argument) && position < arguments.size())
        return refine(node, outputs, {arguments[position]});
      if (const auto results = callResults(graph, node)) return refine(node, outputs, *results);
      return outputs;
    };
    propagateTypes(body, body.nodes(), infer, [](const NodePtr&) {});
  }

  // What is inferred across a call holds. The shapes that the file stores are only presumed.
  static Types refine(const Node& node, Types declared, const Types& inferred) {
    if (!node.op->registered) declared.resize(inferred.size());
    for (std::size_t i = 0; i < std::min(declared.size(), inferred.size()); ++i) {
      const TensorType stored = std::exchange(declared[i], inferred[i]);
      if (stored.dtype != DType::Unknown) declared[i].dtype = stored.dtype;
      declared[i].presumeShape(stored.presumed().shape);
    }
    nameUnknownDims(node.id, declared);
    return declared;
  }

  Types argumentsOf(const Graph& graph, const Node& node, const std::vector<Call>& calls) {
    Types arguments;
    for (int i = calls.front().firstInput; i < node.inputCount(); ++i)
      arguments.push_back(graph.inputType(node, i));
    if (!node.is(Kind::While)) return arguments;
    for (int round = 0; round < kMaxBodyRounds; ++round) {
      Types next = either(arguments, resultsOf(calls.back().function, arguments));
      if (next == arguments) return arguments;
      arguments = std::move(next);
    }
    return Types(arguments.size());
  }

  // What holds for the arguments of the body of a Loop or a Scan in every round.
  Types argumentsOfLoop(const Graph& graph, const Node& node, int body, int carried) {
    const std::optional<Scanning> scan = node.reader().scanning(node);
    const int first = scan ? 0 : 2;
    Types arguments = scan ? Types() : Types{{.dtype = DType::Int64}, {.dtype = DType::Bool}};
    for (int i = first; i < node.inputCount(); ++i) arguments.push_back(graph.inputType(node, i));
    for (int i = 0; scan && i < scan->count; ++i) {
      TensorType& slice = arguments[carried + i];
      slice = {.dtype = slice.dtype,
               .shape = shapes::reduced(slice.shape, Dims{scan->inputs.axis(i)}, false)};
    }
    for (int round = 0; round < kMaxBodyRounds; ++round) {
      const Types results = resultsOf(body, arguments);
      Types next = arguments;
      for (int i = 0; i < carried; ++i)
        next[first + i] = either(next[first + i], results[i + (scan ? 0 : 1)]);
      if (next == arguments) return arguments;
      arguments = std::move(next);
    }
    std::fill_n(arguments.begin() + first, carried, TensorType());
    return arguments;
  }

  Types resultsOfLoop(const Graph& graph, const Node& node, int body, int carried) {
    const std::optional<Scanning> scan = node.reader().scanning(node);
    const Types arguments = argumentsOfLoop(graph, node, body, carried);
    const auto first = arguments.begin() + (scan ? 0 : 2);
    Types outputs(first, first + carried);
    const Dim rounds = scan ? graph.inputType(node, carried).shape[scan->inputs.axis(0)] : kUnknown;
    for (const Types results = resultsOf(body, arguments);
         const TensorType& item : results | std::views::drop(carried + (scan ? 0 : 1))) {
      const Dim axis = scan ? scan->outputs.axis(static_cast<int>(outputs.size()) - carried) : 0;
      TensorType& stack = outputs.emplace_back(TensorType{.dtype = item.dtype});
      // After no round at all, engines make up the shape of what is stacked.
      if (rounds > 0) stack.shape = shapes::inserted(item.shape, axis, rounds);
      stack.presumeShape(shapes::inserted(item.presumed().shape, axis, rounds));
    }
    return outputs;
  }

  std::optional<Types> callResults(const Graph& graph, const Node& node) {
    const std::vector<Call> calls = calls_.callsOf(node);
    if (const auto carried =
            calls.size() == 1 ? carriedBy(node, model_.functions[calls[0].function]) : std::nullopt)
      return resultsOfLoop(graph, node, calls[0].function, *carried);
    if (calls.empty() || !calls.front().direct) return std::nullopt;
    Types arguments = argumentsOf(graph, node, calls);
    if (node.is(Kind::While)) return arguments;
    Types results = resultsOf(calls.front().function, arguments);
    for (std::size_t i = 1; i < calls.size(); ++i)
      if (calls[i].direct) results = either(results, resultsOf(calls[i].function, arguments));
    return results;
  }

  Types resultsOf(int function, const Types& arguments) {
    for (const auto& [asked, answer] : answers_[function])
      if (asked == arguments) return answer;
    const Function& callee = model_.functions[function];
    Types results(callee.results.size());
    if (depth_ >= kMaxCallDepth || budget_ < 0 || calls_.isUnderRecursion(function)) return results;
    budget_ -= std::ssize(callee.graph) + std::ssize(answers_[function]);

    Graph graph = callee.graph;
    ++depth_;
    inferBody(function, arguments, graph);
    --depth_;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Node& result = graph[callee.results[i]];
      results[i] = result.outputs.empty() ? graph.inputType(result, 0) : result.output();
    }
    keepOnlySymbolsOf(arguments, results);
    answers_[function].emplace_back(arguments, results);
    return results;
  }

  // But for a loop, nothing is known of the arguments before those.
  Types capturedBy(const Graph& graph, const Node& node, const Call& call) {
    const Function& callee = model_.functions[call.function];
    if (const auto carried = carriedBy(node, callee))
      return argumentsOfLoop(graph, node, call.function, *carried);
    Types arguments(callee.captured > 0 ? callee.arguments.size() : 0);
    for (int back = 1; back <= callee.captured; ++back)
      arguments.end()[-back] = graph.inputType(node, node.inputCount() - back);
    return arguments;
  }

  void recordCalls(const Graph& graph) {
    for (const Node* node : graph.nodes()) {
      const std::vector<Call> calls = calls_.callsOf(*node);
      for (const Call& call : calls) {
        const Types given =
            call.direct ? argumentsOf(graph, *node, calls) : capturedBy(graph, *node, call);
        auto& known = arguments_[call.function];
        known = known ? either(*known, given) : given;
      }
    }
  }

  Model& model_;
  CallGraph calls_;
  // For each function: what holds for all the calls met so far, and the calls already answered.
  std::vector<std::optional<Types>> arguments_;
  std::vector<std::vector<std::pair<Types, Types>>> answers_;
  std::int64_t budget_;
  int depth_ = 0;
};

// A loop's types get less precise with each round. Those that have not settled by now are dropped.
constexpr int kMaxLoopRounds = 64;

struct Propagation {
  Graph& graph;
  const InferNode& infer;
  const NodeReplaced& replaced;
  std::deque<NodeId> queue;
  std::set<NodeId> queued;
  std::unordered_map<NodeId, int> rounds;

  void run(std::span<const Node* const> nodes) {
    std::vector<NodeId> order;
    order.reserve(nodes.size());
    for (const Node* node : topologicalOrder(nodes)) {
      order.push_back(node->id);
      // A loop is inferred from its first round again, without the types of an earlier inference.
      if (closesLoop(*node)) store(node->id, {});
    }
    const bool whole = order.size() == graph.size();
    std::vector<NodeId> sorted = whole ? std::vector<NodeId>() : order;
    std::ranges::sort(sorted);

    for (const NodeId id : order) {
      if (!update(id)) continue;
      if (closesLoop(graph[id])) {
        enqueueReaders(id, {});
      } else if (!whole) {
        enqueueReaders(id, sorted);
      }
    }
    while (!queue.empty()) {
      const NodeId id = queue.front();
      queue.pop_front();
      queued.erase(id);
      if (update(id)) enqueueReaders(id, {});
    }
  }

  // False if nothing changed.
  bool update(NodeId id) {
    std::vector<TensorType> outputs = infer(graph, graph[id]);
    if (closesLoop(graph[id]) && ++rounds[id] > kMaxLoopRounds)
      for (TensorType& output : outputs) output = {.dtype = output.dtype};
    return store(id, std::move(outputs));
  }

  void enqueueReaders(NodeId id, std::span<const NodeId> stillToCome) {
    for (const Use& use : graph.uses(id))
      if (!use.isControl() && !std::ranges::binary_search(stillToCome, use.consumer) &&
          queued.insert(use.consumer).second)
        queue.push_back(use.consumer);
  }

  bool store(NodeId id, std::vector<TensorType> outputs) {
    const NodePtr& before = graph.find(id);
    if (before->outputs.all() == outputs) return false;
    replaced(before);
    graph.setOutputs(id, std::move(outputs));
    return true;
  }
};

}  // namespace

void keepOnlySymbolsOf(const Types& arguments, Types& results) {
  std::set<Dim> given;
  const auto note = [&](Dim size) {
    for (const Dim symbol : symbolsIn(size)) given.insert(symbol);
    return size;
  };
  for (const TensorType& type : arguments) withSizes(type, note);
  const auto ifGiven = [&](Dim size) {
    const auto isGiven = [&](Dim symbol) { return given.contains(symbol); };
    return std::ranges::all_of(symbolsIn(size), isGiven) ? size : kUnknown;
  };
  for (TensorType& type : results) type = withSizes(std::move(type), ifGiven);
}

void inferModel(Model& model) { ModelInference(model).run(); }

void propagateTypes(Graph& graph, std::span<const Node* const> nodes, const InferNode& infer,
                    const NodeReplaced& replaced) {
  Propagation{graph, infer, replaced}.run(nodes);
}

}  // namespace grapnel
