#include "core/runtime/routine.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/analysis/liveness.h"
#include "core/analysis/model_inference.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/inference.h"
#include "core/ops/queries.h"
#include "kernels/cpu/machine.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr int kMostNestedCalls = 64;
constexpr std::size_t kMostInstructions = 2'000'000;

Instruction::Kind kindOf(const Node& node) {
  if (node.is(Kind::Constant)) return Instruction::Kind::Constant;
  if (isVariable(node)) return Instruction::Kind::Variable;
  if (node.is(Kind::Switch)) return Instruction::Kind::Switch;
  return node.is(Kind::Merge) && !node.has(Trait::Reference) ? Instruction::Kind::Merge
                                                             : Instruction::Kind::Kernel;
}

const Node* referencedVariable(const Graph& graph, const Node& reader, int input) {
  const Node* node = &graph.producer(reader, input);
  while (!node->inputs.empty() && !node->is(Kind::Merge) &&
         (node->has(Trait::Reference) || node->has(Trait::WritesVariable)))
    node = &graph.producer(*node, 0);
  return isVariable(*node) && node->has(Trait::Reference) ? node : nullptr;
}

// Moves the weights, and what is computed from them alone, to just before their first reader.
std::vector<const Node*> withWeightsLate(const std::vector<const Node*>& nodes) {
  std::unordered_map<NodeId, const Node*> waiting;
  std::vector<const Node*> order;
  order.reserve(nodes.size());
  std::unordered_set<NodeId> constant;
  // A node is put down when it comes up for the second time, after all that it waits for.
  const auto place = [&](const Node* last) {
    for (std::vector open{std::pair(last, false)}; !open.empty();) {
      const auto [node, isReady] = open.back();
      open.pop_back();
      if (isReady) order.push_back(node);
      if (isReady || (constant.contains(node->id) && waiting.erase(node->id) == 0)) continue;
      open.emplace_back(node, true);
      for (const NodeId source : sourcesOf(*node))
        if (waiting.contains(source)) open.emplace_back(waiting[source], false);
    }
  };
  for (const Node* node : nodes) {
    const auto isConstant = [&](Port input) { return constant.contains(input.node); };
    if (node->controls.empty() && isPure(*node) && !isVariable(*node) &&
        std::ranges::all_of(node->inputs, isConstant)) {
      constant.insert(node->id);
      waiting.emplace(node->id, node);
    } else {
      place(node);
    }
  }
  for (const Node* node : nodes)
    if (waiting.contains(node->id)) place(node);
  return order;
}

class Planner {
 public:
  Planner(const Model& model, const RunOptions& options)
      : model_(model), calls_(model), options_(options) {}

  // `scope` is what `inline` would put before the names.
  Routine plan(const Graph& graph, const std::vector<Port>& given, const std::vector<Port>& wanted,
               const std::vector<NodeId>& effects, const std::string& scope, int depth,
               bool runsOnce) {
    std::map<Port, int> slots;
    for (const Port port : given) slots.emplace(port, slots.size());
    const auto slotOf = [&](Port port) { return slots.emplace(port, slots.size()).first->second; };
    const std::vector<const Node*> nodes = nodesToRun(graph, slots, wanted, effects, runsOnce);

    Routine routine{.runsOnce = runsOnce};
    std::unordered_map<NodeId, int> positions;
    for (const Node* node : nodes) {
      positions[node->id] = static_cast<int>(routine.instructions.size());
      Instruction& instruction =
          routine.instructions.emplace_back(describe(*node, scope, depth, runsOnce));
      for (int i = 0; i < node->inputCount(); ++i) {
        instruction.inputs.push_back(slotOf(node->inputs[i]));
        instruction.references.push_back(instruction.inputs[i] < std::ssize(given)
                                             ? nullptr
                                             : referencedVariable(graph, *node, i));
      }
      for (const NodeId control : node->controls)
        if (positions.contains(control)) instruction.controls.push_back(positions[control]);
    }
    for (const Port port : wanted) routine.results.push_back(slotOf(port));
    routine.slots = static_cast<int>(slots.size());

    std::unordered_set<int> readLater(routine.results.begin(), routine.results.end());
    for (Instruction& instruction : routine.instructions | std::views::reverse) {
      for (const int slot : instruction.inputs)
        if (readLater.insert(slot).second) instruction.released.push_back(slot);
      for (int port = 0; port < std::ssize(instruction.node->outputs); ++port) {
        const auto slot = slots.find({instruction.node->id, port});
        instruction.outputs.push_back(
            slot == slots.end() || slot->second < std::ssize(given) ? -1 : slot->second);
      }
    }
    return routine;
  }

 private:
  std::vector<const Node*> nodesToRun(const Graph& graph, const std::map<Port, int>& given,
                                      std::vector<Port> wanted, const std::vector<NodeId>& effects,
                                      bool runsOnce) {
    constexpr int kNoOutput = -1;
    for (const NodeId id : effects) wanted.push_back({id, kNoOutput});
    std::vector<const Node*> nodes;
    std::unordered_set<NodeId> seen;
    while (!wanted.empty()) {
      const Port port = wanted.back();
      wanted.pop_back();
      const Node& node = graph[port.node];
      // An assertion gives nothing, and its operands are often strings.
      if ((given.contains({port.node, std::max(port.index, 0)}) || node.is(Kind::Assert)) &&
          (port.index == kNoOutput || given.contains(port)))
        continue;
      if (seen.insert(node.id).second) {
        check(node);
        nodes.push_back(&node);
        wanted.insert(wanted.end(), node.inputs.begin(), node.inputs.end());
        for (const NodeId control : node.controls) wanted.push_back({control, kNoOutput});
      }
      if (port.index >= std::ssize(node.outputs))
        fail("{} has no output {}", node.name, port.index);
    }
    std::ranges::sort(nodes, {}, &Node::id);
    return runsOnce ? withWeightsLate(topologicalOrder(nodes)) : topologicalOrder(nodes);
  }

  bool isCall(const Node& node) const {
    const std::vector<Call> calls = calls_.callsOf(node);
    if (calls.size() == 1 && (node.is(Kind::Loop) || node.is(Kind::Scan))) {
      const Function& body = model_.functions[calls[0].function];
      return carriedBy(node, body) &&
             (node.is(Kind::Scan) ||
              body.graph[body.arguments[0]].output().presumed().shape.rank() <= 0);
    }
    return !calls.empty() && std::ranges::all_of(calls, &Call::direct);
  }

  void check(const Node& node) {
    if (++instructions_ > kMostInstructions)
      fail("the run takes more than {} ops", kMostInstructions);
    if (isVariable(node) && !node.stored &&
        !(options_.inventsVariables && heldBy(node).shape.isComplete()))
      fail("the variable {} has no value: its checkpoint is absent", node.name);
    if (const std::string why = isCall(node) ? "" : whyNotRunnable(node); !why.empty())
      fail("{}", why);
  }

  Instruction describe(const Node& node, const std::string& scope, int depth, bool runsOnce) {
    Instruction instruction{
        .node = &node,
        .kind = kindOf(node),
        .seed = options_.seed ^
                static_cast<std::uint32_t>(std::hash<std::string>()(scope + node.name))};
    if (!isCall(node)) return instruction;
    instruction.kind = Instruction::Kind::Call;
    const bool repeats = node.is(Kind::Loop) || node.is(Kind::Scan) || node.is(Kind::While);
    for (const Call& call : calls_.callsOf(node)) {
      const Function& callee = model_.functions[call.function];
      if (calls_.isUnderRecursion(call.function) || depth == kMostNestedCalls)
        fail("node {}: {} recurses, or lies over {} calls deep", node.name, callee.name,
             kMostNestedCalls);
      if (std::ssize(callee.arguments) != node.inputCount() - call.firstInput)
        fail("node {}: its inputs do not fit the arguments of {}", node.name, callee.name);
      instruction.carried = carriedBy(node, callee).value_or(0);
      const auto arguments = transformed(callee.arguments, [](NodeId id) { return Port{id, 0}; });
      const auto results =
          transformed(callee.results, [&](NodeId id) { return callee.graph[id].inputs.at(0); });
      instruction.callees.push_back(plan(callee.graph, arguments, results, callee.effects(),
                                         scope + node.name + "/", depth + 1, runsOnce && !repeats));
    }
    return instruction;
  }

  const Model& model_;
  CallGraph calls_;
  const RunOptions& options_;
  std::size_t instructions_ = 0;
};

}  // namespace

std::string whyNotRunnable(const Node& node) {
  if (node.isStandIn())
    return fmt::format("{} is named as an input, but is not in the file", node.name);
  if (node.is(Kind::Input)) return fmt::format("the input {} needs a feed", node.name);
  if (kindOf(node) == Instruction::Kind::Kernel && !node.op->kernel)
    return fmt::format("node {}: Grapnel has no kernel for {}", node.name, node.op->name);
  if (!hasDeclaredInputs(node))
    return fmt::format("node {}: {} inputs do not fit a {}", node.name, node.inputCount(),
                       node.op->name);
  if (node.is(Kind::Constant) && (!node.constant() || !isNumeric(node.constant()->dtype)))
    return fmt::format("node {}: this {} holds no numbers", node.name, node.op->name);
  return "";
}

Routine planRoutine(const Model& model, const std::vector<Port>& given,
                    const std::vector<Port>& wanted, const RunOptions& options) {
  return Planner(model, options).plan(model.graph(), given, wanted, {}, "", 0, options.runsOnce);
}

void checkMemory(const Routine& routine, const Graph& graph, const Feeds& feeds) {
  Graph sized = graph;
  std::vector<const Node*> fed;
  for (const auto& [port, feed] : feeds)
    if (fed.empty() || fed.back()->id != port.node) fed.push_back(&graph[port.node]);
  const auto infer = [&](const Graph& within, const Node& node) {
    std::vector<TensorType> outputs =
        node.op->inferShapes ? inferOutputs(within, node) : node.outputs.all();
    for (int port = 0; port < std::ssize(outputs); ++port)
      if (const auto feed = feeds.find({node.id, port}); feed != feeds.end())
        outputs[port].shape = feed->second.dims();
    return outputs;
  };
  propagateTypes(sized, fed, infer, [](const NodePtr&) {});

  const auto isKept = [&](const Instruction& instruction) {
    return !routine.runsOnce && instruction.kind == Instruction::Kind::Constant;
  };
  std::vector<double> slotBytes(routine.slots);
  double live = 0;
  for (const Instruction& instruction : routine.instructions) {
    for (int port = 0; const int slot : instruction.outputs) {
      const double bytes = sized[instruction.node->id].output(port++).bytes();
      if (slot < 0) continue;
      live += bytes;
      if (!isKept(instruction)) slotBytes[slot] = bytes;
    }
    if (live > cpu::memoryBytes())
      fail("at node {} the run needs {} of memory, and this machine has {}", instruction.node->name,
           formatBytes(live), formatBytes(cpu::memoryBytes()));
    for (const int slot : instruction.released) live -= slotBytes[slot];
  }
}

}  // namespace grapnel
