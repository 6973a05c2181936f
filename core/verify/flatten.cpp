// Brings a model into a form in which equal computations look equal, whatever the passes did to its
// control flow and its state:
//
//   x → Identity → Call(f) → y,  with f(a) = a · Read(v)     becomes     x → Mul(constant v) → y
//
// A loop's body stands once, on markers for what it carries. What the next round gets is tied to
// each marker. Two loops are then equal by induction, if their first and next values are.
#include "core/verify/flatten.h"

#include <algorithm>

#include "core/analysis/state.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/runtime/constant_values.h"
#include "core/verify/counterparts.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr int kDeepestCall = 64;
constexpr std::size_t kMostNodes = 4'000'000;

bool isIdleReshape(const Graph& graph, const Node& node) {
  return node.is(Kind::Reshape) &&
         provablyEqual(graph.inputType(node, 0).shape, node.output().shape);
}

bool changesState(const Graph& graph, const Node& node) {
  const std::vector<Argument>& declared = node.op->signature.inputs;
  if (declared.empty() || node.has(Trait::Reference) || node.is(Kind::IsInitialized)) return false;
  return declared[0].isReference ||
         (graph.inputType(node, 0).dtype == DType::Resource && node.outputs.empty());
}

bool isReference(const Node& node) {
  return node.has(Trait::Reference) && (isVariable(node) || node.is(Kind::Switch));
}

FlatValues portsOf(NodeId id, std::size_t count) {
  FlatValues values;
  for (int port = 0; std::cmp_less(port, count); ++port) values.emplace_back(Port{id, port});
  return values;
}

// A node that is no op. It equals another only if that has the same name.
Node marker(std::string_view what, std::string name, std::vector<Port> inputs,
            const TensorType& type) {
  return {.name = std::move(name),
          .op = &Op::marker(what),
          .inputs = std::move(inputs),
          .outputs = std::vector{type}};
}

class Flattener {
 public:
  // With no `written`, all variables stay variables.
  Flattener(const Model& model, const Storages* written, Flattening how, FlatGraph& flat,
            FlatSink& sink, const Progress& progress)
      : model_(model),
        calls_(model),
        written_(written),
        how_(how),
        flat_(flat),
        sink_(sink),
        progress_(progress) {}

  Flattened run(const std::vector<Port>& outputs, const std::vector<NodeId>& initializers) {
    Frame main{model_.graph()};
    walk(main, neededFor(main.graph, outputs));
    Flattened result{.writers = writers_};
    for (const Port output : outputs) {
      const std::optional<Port> value = main.at(output);
      const auto order = main.graph[output.node].attributeOr(kBorderPermutation, Dims());
      result.outputs.push_back(value && isPermutation(order) && !order.empty()
                                   ? flat_.transposed(*value, inverseOf(order))
                                   : value);
    }
    initializing_ = true;
    walk(main, upstreamOf(main.graph, initializers));
    for (const auto& [holder, setters] : setters_) sink_.tie({holder, 0}, setters);
    return result;
  }

 private:
  struct Frame {
    const Graph& graph;
    std::string scope;
    int depth = 0;
    // Without the nodes that never run.
    std::unordered_map<NodeId, FlatValues> values;
    std::vector<std::pair<Port, Port>> nextRounds;

    std::optional<Port> at(Port port) const {
      const auto found = values.find(port.node);
      return found != values.end() && port.index < std::ssize(found->second)
                 ? found->second[port.index]
                 : std::nullopt;
    }
  };

  void walk(Frame& frame, const NodeSet& wanted) {
    for (const Node* node : topologicalOrder(frame.graph)) {
      if (!wanted.contains(node->id) || frame.values.contains(node->id)) continue;
      if (++visited_ > kMostNodes)
        fail("with its functions in place, the model has over {} nodes", kMostNodes);
      progress_.check();
      std::optional<FlatValues> values = visit(frame, *node);
      if (!values) continue;
      if (!initializing_) name(frame, *node, *values);
      frame.values[node->id] = std::move(*values);
    }
    for (const auto& [carried, next] : std::exchange(frame.nextRounds, {}))
      if (const std::optional<Port> value = frame.at(next)) sink_.tie(carried, {*value});
  }

  // Where a format names its tensors, rewrites keep those names more often than those of nodes.
  void name(const Frame& frame, const Node& node, FlatValues& values) {
    std::vector<FlatName> names;
    names.reserve(values.size());
    for (int port = 0; port < std::ssize(values); ++port)
      names.emplace_back(
          frame.scope + (node.labels ? frame.graph.nameOf({node.id, port}) : node.name),
          node.labels ? 0 : port);
    sink_.name(names, values);
  }

  std::optional<FlatValues> visit(Frame& frame, const Node& node) {
    if (node.is(Kind::Merge)) return merge(frame, node);
    Node copy{.name = frame.scope + node.name,
              .op = node.op,
              .attributes = node.attributes,
              .outputs = node.outputs,
              .stored = node.stored,
              .labels = node.labels};
    if (node.is(Kind::Input)) copy.name = frame.graph.nameOf({node.id, 0});
    for (const Port input : node.inputs) {
      const std::optional<Port> value = frame.at(input);
      if (!value) return std::nullopt;
      copy.inputs.push_back(*value);
    }
    if (!std::ranges::all_of(node.controls, [&](NodeId id) { return frame.values.contains(id); }))
      return std::nullopt;
    if (const std::vector<Call> calls = calls_.callsOf(node); !calls.empty())
      return how_.runsLoopsWhole && frame.depth == 0 && isLoopOrOpenBranch(copy)
                 ? compute(asOneOp(model_, node, copy), node.outputs.size())
                 : call(frame, std::move(copy), calls);
    if (isIdleReshape(frame.graph, node)) return FlatValues{copy.inputs[0]};
    if (std::optional<FlatValues> values = shortcut(copy)) return values;

    std::size_t ports = node.outputs.size();
    if (!node.op->registered) {
      ports = std::max<std::size_t>(ports, 1);
      for (const Use& use : frame.graph.uses(node.id))
        ports = std::max<std::size_t>(ports, use.output + 1);
    }
    return compute(std::move(copy), ports);
  }

  bool isLoopOrOpenBranch(const Node& node) const {
    return node.is(Kind::Loop) || node.is(Kind::Scan) || node.is(Kind::While) ||
           (node.is(Kind::If) && !node.inputs.empty() &&
            !constants::computedFlag(flat_.graph(), node.inputs[0]));
  }

  FlatValues compute(Node node, std::size_t ports) {
    const NodeId id = sink_.add(std::move(node));
    const Node& added = flat_[id];
    if (changesState(flat_.graph(), added)) {
      if (!initializing_) writers_.insert(id);
      if (initializing_ && holdsState(flat_.graph().producer(added, 0)))
        setters_[added.inputs[0].node].push_back({id, 0});
    }
    if (isIdleReshape(flat_.graph(), added)) return {added.inputs[0]};
    FlatValues values = portsOf(id, ports);
    for (int port = 0; port < std::ssize(values) && !added.inputs.empty() && isPure(added); ++port)
      if (const ConstantPtr known = inferredValue(added.output(port)))
        values[port] = flat_.constant(known);
    return values;
  }

  // For a node that computes nothing of its own. It may instead bring the node into a usual form.
  std::optional<FlatValues> shortcut(Node& node) {
    const Node& source = flat_.graph().producer(node, 0);
    // An Identity takes a snapshot of a reference.
    if ((node.has(Trait::PassesOn) && !(node.is(Kind::Identity) && isReference(source))) ||
        (node.isFeedPoint() && !how_.keepsFeedPoints))
      return FlatValues(node.inputs.begin(), node.inputs.end());
    if (node.is(Kind::Input)) return FlatValues{input(node)};
    skipEarlierReshapes(node);
    // Whichever way a file spells a constant, it is the same one.
    if (node.constant() && node.labels) return FlatValues{flat_.constant(node.value())};
    if (const ConstantPtr& usual = node.output().presumed().stored;
        usual && node.has(Trait::Implicit))
      return FlatValues{flat_.constant(usual)};
    if (isVariable(node) && node.stored && written_ && !written_->contains(storageOf(node)))
      return FlatValues{flat_.constant(node.stored)};
    if (const Dims* order = node.reader().permutation(flat_.graph(), node);
        order && isPermutation(*order))
      return FlatValues{flat_.transposed(node.inputs[0], *order)};
    if (node.is(Kind::Switch) && node.inputCount() == 2) {
      if (const std::optional<bool> flag = constants::computedFlag(flat_.graph(), node.inputs[1]))
        return *flag ? FlatValues{std::nullopt, node.inputs[0]}
                     : FlatValues{node.inputs[0], std::nullopt};
      if (!isReference(source))
        node = {.name = node.name,
                .op = node.op->onValues,
                .inputs = node.inputs,
                .outputs = std::vector<TensorType>(2)};
    }
    const bool getsValue = !node.inputs.empty() && !isReference(source) &&
                           source.output(node.inputs[0].index).dtype != DType::Resource;
    return getsValue ? readOfValue(node) : std::nullopt;
  }

  // A Reshape to constant sizes gives the same, whatever reshapes lie before it.
  void skipEarlierReshapes(Node& node) const {
    const std::optional<Dims>& sizes = flat_.graph().inputType(node, 1).values;
    if (!node.is(Kind::Reshape) || !sizes || !allKnown(*sizes) || std::ranges::count(*sizes, 0) > 0)
      return;
    while (flat_.graph().producer(node, 0).is(Kind::Reshape) &&
           flat_.graph().producer(node, 0).inputCount() > 0)
      node.inputs[0] = flat_.graph().producer(node, 0).inputs[0];
  }

  std::optional<FlatValues> readOfValue(Node& node) {
    if (node.is(Kind::ReadVariable)) return FlatValues{node.inputs[0]};
    if (node.is(Kind::IsInitialized))
      return FlatValues{flat_.constant(Constant::of(Tensor::filled(DType::Bool, {}, 1)))};
    if (node.has(Trait::ReadsVariable))
      node = flat_.assembled(node.reader().onValue(flat_.graph(), node));
    return std::nullopt;
  }

  // An input is what callers fed before any pass changed its layout.
  Port input(const Node& node) {
    Dims order = node.attributeOr(kBorderPermutation, Dims());
    TensorType type{.dtype = node.output().dtype, .shape = node.output().shape};
    if (std::ssize(order) != type.shape.rank() || !isPermutation(order)) order.clear();
    if (!order.empty()) type.shape = permuted(type.shape.dims(), inverseOf(order));
    Node fed = flat_.dialect().input({.dtype = type.dtype});
    fed.name = node.name;
    fed.outputs = std::vector{type};
    const NodeId id = sink_.add(std::move(fed));
    return flat_.transposed({id, 0}, order);
  }

  std::optional<FlatValues> merge(Frame& frame, const Node& node) {
    std::vector<Port> live;
    Dim position = 0;
    for (int i = 0; i < node.inputCount(); ++i) {
      if (const std::optional<Port> value = frame.at(node.inputs[i]);
          value && !closesLoop(frame.graph.producer(node, i))) {
        live.push_back(*value);
        position = i;
      }
    }
    if (live.empty()) return std::nullopt;
    if (live.size() > 1)
      return compute({.name = frame.scope + node.name,
                      .op = node.op->onValues,
                      .inputs = live,
                      .outputs = node.outputs},
                     2);
    for (const Port source : node.inputs) {
      if (!closesLoop(frame.graph[source.node])) continue;
      live[0] = sink_.carry(marker("(carried)", frame.scope + node.name, live, node.output()));
      frame.nextRounds.emplace_back(live[0], source);
    }
    return FlatValues{live[0], flat_.constant(Constant::ofInts({position}, Shape::scalar()))};
  }

  std::vector<Port> resultsOf(const Frame& caller, const Call& call, const std::string& scope,
                              std::span<const Port> arguments) {
    const Function& callee = model_.functions[call.function];
    if (calls_.isUnderRecursion(call.function) || caller.depth == kDeepestCall)
      fail("{} recurses, or lies over {} calls deep", callee.name, kDeepestCall);
    if (call.direct && arguments.size() != callee.arguments.size())
      fail("the inputs of {} do not fit {}", scope, callee.name);
    Frame frame{callee.graph, scope + "/", caller.depth + 1};
    for (std::size_t i = 0; i < callee.arguments.size(); ++i) {
      const Node& argument = callee.graph[callee.arguments[i]];
      frame.values[argument.id] = {
          call.direct ? arguments[i]
                      : Port{sink_.add(marker("(argument)", frame.scope + argument.name, {},
                                              argument.output())),
                             0}};
    }
    std::vector<NodeId> roots = callee.effects();
    roots.insert(roots.end(), callee.results.begin(), callee.results.end());
    walk(frame, upstreamOf(callee.graph, roots));
    std::vector<Port> results;
    for (const NodeId id : callee.results) {
      const std::optional<Port> value = frame.at({id, 0});
      if (!value) fail("a result of {} lies on a branch that is never taken", callee.name);
      results.push_back(*value);
    }
    return results;
  }

  FlatValues call(const Frame& frame, Node node, const std::vector<Call>& calls) {
    if (node.is(Kind::While) && calls.size() == 2) return loop(frame, node, calls);
    const std::span<const Port> arguments =
        std::span(node.inputs).subspan(std::min(calls[0].firstInput, node.inputCount()));
    const std::optional<bool> flag = node.is(Kind::If) && calls.size() == 2 && !node.inputs.empty()
                                         ? constants::computedFlag(flat_.graph(), node.inputs[0])
                                         : std::nullopt;
    if (flag || (calls[0].direct && !isBranch(node))) {
      const std::vector<Port> results =
          resultsOf(frame, calls[flag == false ? 1 : 0], node.name, arguments);
      return {results.begin(), results.end()};
    }
    // The node stays, and reads what its functions give. A branch has no other use for its
    // arguments.
    std::vector<Port> inputs(node.inputs.begin(), isBranch(node)
                                                      ? node.inputs.begin() + calls[0].firstInput
                                                      : node.inputs.end());
    for (std::size_t i = 0; i < calls.size(); ++i)
      std::ranges::copy(resultsOf(frame, calls[i], fmt::format("{}/{}", node.name, i), arguments),
                        std::back_inserter(inputs));
    Node opaque{.name = node.name,
                .op = isBranch(node) ? &Op::marker("(branch)") : node.op,
                .inputs = inputs,
                .outputs = node.outputs};
    for (const Attribute& attribute : node.attributes.items())
      if (!isBranch(node) && !std::holds_alternative<FunctionName>(attribute.value))
        opaque.attributes.set(attribute.name, attribute.value);
    return compute(std::move(opaque), node.outputs.size());
  }

  bool isInvariant(const Function& body, std::size_t index) const {
    if (index >= body.results.size() || index >= body.arguments.size()) return false;
    Port port{body.results[index], 0};
    for (const Node* node = &body.graph[port.node];
         (node->has(Trait::PassesOn) || node->is(Kind::While)) && port.index < node->inputCount();
         node = &body.graph[port.node]) {
      if (node->is(Kind::While)) {
        const std::vector<Call> inner = calls_.callsOf(*node);
        if (inner.size() != 2 || calls_.isUnderRecursion(inner[1].function) ||
            !isInvariant(model_.functions[inner[1].function], port.index))
          break;
      }
      port = node->inputs[port.index];
    }
    return port.node == body.arguments[index];
  }

  FlatValues loop(const Frame& frame, const Node& node, const std::vector<Call>& calls) {
    std::vector<Port> carried = node.inputs;
    for (int i = 0; i < node.inputCount(); ++i)
      if (!isInvariant(model_.functions[calls[1].function], i))
        carried[i] = sink_.carry(
            marker("(carried)", fmt::format("{}:{}", node.name, i), {carried[i]}, node.output(i)));
    const std::vector<Port> goesOn = resultsOf(frame, calls[0], node.name + "/cond", carried);
    const std::vector<Port> next = resultsOf(frame, calls[1], node.name + "/body", carried);
    if (goesOn.size() != 1 || next.size() != carried.size())
      fail("the functions of {} do not fit it", node.name);
    for (std::size_t i = 0; i < carried.size(); ++i)
      if (carried[i] != node.inputs[i]) sink_.tie(carried[i], {next[i], goesOn[0]});
    return {carried.begin(), carried.end()};
  }

  const Model& model_;
  CallGraph calls_;
  const Storages* written_;
  Flattening how_;
  FlatGraph& flat_;
  FlatSink& sink_;
  const Progress& progress_;
  std::set<NodeId> writers_;
  std::map<NodeId, std::vector<Port>> setters_;
  bool initializing_ = false;
  std::size_t visited_ = 0;
};

Storages writtenIn(const Graph& graph) {
  Storages written;
  for (const Node* node : graph.nodes())
    if (isVariable(*node))
      for (const VariableUse& use : usesOfVariable(graph, {node->id, 0}))
        if (use.role == VariableUse::Role::Writes || use.role == VariableUse::Role::Unknown)
          written.insert(storageOf(*node));
  return written;
}

// Only a first flattening tells which writes lie on branches that are never taken.
Storages writtenFor(const Model& model, const std::vector<Port>& outputs, Flattening how,
                    const Progress& progress) {
  Storages written;
  if (std::ranges::none_of(model.graph().nodes(),
                           [](const Node* node) { return node->stored != nullptr; }))
    return written;
  // A variable that nothing writes may decide a branch, which spares others their writes.
  for (const Storages* known = nullptr;; known = &written) {
    FlatGraph flat(*model.dialect);
    FlatRecord record(flat);
    Flattener(model, known, how, flat, record, progress).run(outputs, {});
    Storages found = writtenIn(flat.graph());
    const bool branches = std::ranges::any_of(flat.graph().nodes(), [](const Node* node) {
      return node->is(Kind::Switch) || node->is(Kind::If);
    });
    if (!branches || found.empty() || (known && found.size() >= known->size())) return found;
    written = std::move(found);
  }
}

}  // namespace

Flattened flatten(const Model& model, const std::vector<Port>& outputs, Flattening how,
                  FlatGraph& flat, FlatSink& sink, const Progress& progress) {
  const Storages written = writtenFor(model, outputs, how, progress);
  return Flattener(model, &written, how, flat, sink, progress).run(outputs, initializersOf(model));
}

}  // namespace grapnel
