#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/runtime/constant_values.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/driver/draft.h"
#include "passes/rules/structure/inline.h"
#include "passes/tensorflow/passes.h"
#include "passes/tensorflow/value_arguments.h"

namespace grapnel::freeze {
namespace {

using Role = VariableUse::Role;

// A relay of TensorFlow 1 that also decides where, and whether, its readers run.
bool steers(const VariableUse& use) {
  return use.role == Role::Relays && use.reader->op->category == Category::Control;
}

// What runs on loading to fill tables and the like, which stay when their variables have gone.
NodeSet fillingNodes(const Model& model) {
  const Graph& graph = model.graph();
  std::vector<NodeId> filling;
  for (const NodeId id : upstreamOf(graph, initializersOf(model)))
    if (std::ranges::any_of(graph[id].inputs, [&](Port input) {
          return holdsState(graph[input.node]) && !isVariable(graph[input.node]);
        }))
      filling.push_back(id);
  return upstreamOf(graph, filling);
}

// What the tensors that callers feed in any size are computed from.
NodeSet beforeOpenFeeds(const Graph& graph) {
  return upstreamOf(graph, graph.idsWhere([](const Node& node) {
    return node.isFeedPoint() && !node.output().shape.isComplete();
  }));
}

class Freezer {
 public:
  explicit Freezer(Context& context)
      : context_(context),
        state_(context.model),
        needed_(neededFor(context.graph, context.outputs())),
        readers_(fillingNodes(context.model)),
        writes_(state_.writesAmong(needed_)),
        initialized_(state_.writesAmong(upstreamOf(context.graph, initializersOf(context.model)))) {
    readers_.insert(needed_.begin(), needed_.end());
  }

  void freeze(const Node& variable) {
    // If an initializer writes it, other initializers may read the old or the new value, so their
    // reads are left alone.
    const NodeSet& readers = initialized_.contains(storageOf(variable)) ? needed_ : readers_;
    if (!readers.contains(variable.id)) return;
    const std::vector<VariableUse> uses =
        usesOfVariable(context_.graph, {variable.id, 0}, &readers);
    if (!context_.accept(kVariable, variable, match(variable, uses))) return;
    bool read = false;
    for (const VariableUse& use : uses) {
      if (use.role == Role::Calls) handed_[use.reader->id][use.input] = variable.id;
      read = read || use.role == Role::Reads;
    }
    if (read) replaceReads(variable, uses);
  }

  void freezeArguments() {
    if (handed_.empty()) return;
    ValueArguments arguments(state_.calls());
    context_.visit(kArguments, topologicalIds(context_.graph), [&](const Node& caller) {
      if (handed_.contains(caller.id) && context_.permits(kArguments, caller))
        handValuesTo(caller, arguments);
    });
  }

 private:
  Match<ConstantPtr> match(const Node& node, const std::vector<VariableUse>& uses) const {
    if (const auto writes = writes_.find(storageOf(node)); writes != writes_.end()) {
      if (writes->second.empty())
        return decline("{} shares its storage with a node in a function, which may write to it",
                       node);
      const VariableUse& use = writes->second.front();
      if (use.role == Role::Writes)
        return decline("{} is written by {}, which the kept outputs need", node, *use.reader);
      return decline("{} is handed to {} ({}), which may write to it", node, *use.reader,
                     use.reader->op->name);
    }
    const auto call = std::ranges::find(uses, Role::Calls, &VariableUse::role);
    if (call != uses.end() && std::ranges::any_of(uses, steers))
      return decline("{} is handed both to {} and into a TensorFlow 1 loop or branch", node,
                     *call->reader);
    if (auto obstacle = context_.isKept(node)) return *obstacle;
    if (node.stored && !isFloating(node.stored->dtype) && beforeOpenFeeds_.contains(node.id))
      return decline("As a constant, {} could fix the size of a tensor that callers feed", node);
    if (node.stored) return node.stored;
    if (initialized_.contains(storageOf(node)))
      return decline("{} is set when the model is loaded, to a value that is not known before",
                     node);
    return decline("{} has no value in a checkpoint", node);
  }

  // Nodes that share a storage share a constant too.
  Port valueOf(Draft& draft, const Node& variable) {
    const auto known = values_.find(storageOf(variable));
    if (known != values_.end() && draft.graph().find(known->second.node)) return known->second;
    Node value = constantNode(variable.stored);
    value.name = variable.name + "/value";
    value.device = variable.device;
    return values_[storageOf(variable)] = draft.add(std::move(value));
  }

  // The variable and its relays stay for the saver; `prune` removes all that nothing else needs.
  void replaceReads(const Node& variable, const std::vector<VariableUse>& uses) {
    Draft draft(context_, variable);
    const Port whole = valueOf(draft, variable);
    // For each port that gives the variable, the node that gives its value there.
    std::map<Port, NodeId> copies;
    for (const VariableUse& use : uses) {
      const Port from = use.reader->inputs[use.input];
      const bool switched = context_.graph[from.node].op->name.ends_with("Switch");
      const auto copy = copies.find({from.node, switched ? 0 : from.index});
      const Port value =
          copy == copies.end() ? whole : Port{copy->second, switched ? from.index : 0};
      if (use.role == Role::Reads) readFromValue(draft, use, value);
      if (use.role != Role::Relays) continue;
      Node relay = *use.reader;
      relay.name += "/value";
      if (relay.op->name.starts_with("Ref")) relay.op = &tensorflowOp(relay.op->name.substr(3));
      if (relay.is(op::IdentityN))
        relay = {.name = relay.name,
                 .op = &tensorflowOp(op::Identity),
                 .inputs = {value},
                 .controls = relay.controls};
      relay.inputs[0] = value;
      relay.attributes.set(attr::T, variable.stored->dtype);
      relay.attributes.erase(attr::_output_shapes);
      relay.source = nullptr;
      copies[{use.reader->id, use.input}] = draft.add(std::move(relay)).node;
    }
    draft.commit(kVariable, fmt::format("The kept outputs only read {}, so they get the value that "
                                        "it is loaded with as a constant.",
                                        variable));
  }

  void handValuesTo(const Node& caller, ValueArguments& arguments) {
    const std::map<int, NodeId>& variables = handed_[caller.id];
    ValueArguments::Values values;
    for (const auto& [input, variable] : variables) values[input] = context_.graph[variable].stored;
    Node changed = arguments.callerFor(context_, caller, values);
    Draft draft(context_, caller);
    for (const auto& [input, variable] : variables) {
      if (caller.is(Kind::While)) draft.redirect({caller.id, input}, {variable, 0});
      changed.inputs[input] = valueOf(draft, context_.graph[variable]);
    }
    draft.put(std::move(changed));
    draft.commit(kArguments, fmt::format("{} only reads {}, so it gets their values as constants.",
                                         caller, counted(variables.size(), "variable")));
  }

  Context& context_;
  const StateAnalysis state_;
  const NodeSet needed_;
  // The needed nodes, and those that fill tables on loading.
  NodeSet readers_;
  // By storage. They point to nodes as they were, which the history keeps alive.
  const std::map<std::string, std::vector<VariableUse>> writes_;
  const std::map<std::string, std::vector<VariableUse>> initialized_;
  const NodeSet beforeOpenFeeds_ = beforeOpenFeeds(context_.graph);
  std::map<std::string, Port> values_;
  // By caller and input.
  std::map<NodeId, std::map<int, NodeId>> handed_;
};

Port conditionOf(const Node& branch) { return branch.inputs[branch.is(Kind::Switch) ? 1 : 0]; }

bool hasCondition(const Node& node) {
  return node.is(Kind::Switch) ? node.inputCount() == 2 : node.is(Kind::If) && !node.inputs.empty();
}

// A Switch passes on its first input, whatever its condition.
std::vector<NodeId> operandsOf(const Node& node) {
  return node.is(Kind::Switch) && hasCondition(node) ? std::vector{node.inputs[0].node}
                                                     : nodesOf(node.inputs);
}

// The nodes that are computed from variables with a stored value, and from constants.
NodeSet followingFromVariables(const Graph& graph) {
  NodeSet settled;
  NodeSet following;
  for (const Node* node : topologicalOrder(graph)) {
    const bool computes = (isPure(*node) && node->op->category != Category::Input) ||
                          node->is(Kind::ReadVariable) || node->is(Kind::Switch);
    const std::vector<NodeId> operands = operandsOf(*node);
    if (!(node->stored || computes) ||
        !std::ranges::all_of(operands, [&](NodeId id) { return settled.contains(id); }))
      continue;
    settled.insert(node->id);
    if (node->stored ||
        std::ranges::any_of(operands, [&](NodeId id) { return following.contains(id); }))
      following.insert(node->id);
  }
  return following;
}

void settleCondition(Context& context, const Node& branch) {
  const Graph& graph = context.graph;
  Port computed = conditionOf(branch);
  if (constantFlag(graph, computed)) return;
  while (graph[computed.node].is(Kind::Identity) || graph[computed.node].is(Kind::Switch))
    computed = graph[computed.node].inputs.at(0);
  const Node& maker = graph[computed.node];
  const std::optional<bool> flag = constants::computedFlag(graph, computed);
  if (!flag || !context.permits(kFlag, maker)) return;
  Draft draft(context, maker);
  Node value = constantNode(
      Constant::of(Tensor::filled(DType::Bool, graph.typeOf(computed).shape.dims(), *flag)));
  value.name = maker.name + "/value";
  // Inside another branch, it then runs only when that is taken.
  value.controls = {maker.id};
  draft.redirect(computed, draft.add(std::move(value)));
  draft.commit(
      kFlag, fmt::format("{} depends only on frozen variables, so it is always {}.", maker, *flag));
}

// The conditions of branches that the outputs need, where those follow from variables alone.
struct Flags {
  std::vector<NodeId> variables;
  // Each is a Switch or an If.
  std::vector<NodeId> branches;
};

Flags findFlags(const Context& context) {
  const Graph& graph = context.graph;
  Flags flags{.branches = graph.idsWhere(hasCondition)};
  if (flags.branches.empty()) return flags;
  const NodeSet needed = neededFor(graph, context.outputs());
  NodeSet unvisited = followingFromVariables(graph);
  std::erase_if(flags.branches, [&](NodeId id) {
    return !needed.contains(id) || !unvisited.contains(conditionOf(graph[id]).node);
  });
  auto open = transformed(flags.branches, [&](NodeId id) { return conditionOf(graph[id]).node; });
  while (!open.empty()) {
    const Node& node = graph[open.back()];
    open.pop_back();
    if (unvisited.erase(node.id) == 0) continue;
    if (isVariable(node)) flags.variables.push_back(node.id);
    std::ranges::copy(operandsOf(node), std::back_inserter(open));
  }
  std::ranges::sort(flags.variables);
  return flags;
}

// Once the variables are constants, makes constants of the conditions too, and inlines each If.
void settleFlags(Context& context, const Flags& flags) {
  context.visit(kFlag, flags.branches,
                [&](const Node& branch) { settleCondition(context, branch); });
  std::vector<NodeId> decided = flags.branches;
  std::erase_if(decided, [&](NodeId id) {
    const NodePtr& branch = context.graph.find(id);
    return !branch || !branch->is(Kind::If) || !constantFlag(context.graph, conditionOf(*branch));
  });
  if (!decided.empty()) inlining::inlineCalls(context, kFlag, std::move(decided));
}

// Says whether that changed anything, since a branch that is now certain may hold further flags.
bool freezeFlags(Context& context) {
  const Flags flags = findFlags(context);
  if (flags.variables.empty()) return false;
  const int before = context.steps();
  Freezer freezer(context);
  context.visit(kVariable, flags.variables, [&](const Node& node) { freezer.freeze(node); });
  settleFlags(context, flags);
  return context.steps() > before;
}

}  // namespace

void run(Context& context) {
  const std::vector<NodeId> variables = context.graph.idsWhere(isVariable);
  if (variables.empty()) return;
  for (bool changed = true; changed;) changed = freezeFlags(context);
  Freezer freezer(context);
  context.visit(kVariable, variables, [&](const Node& node) { freezer.freeze(node); });
  freezer.freezeArguments();
}

}  // namespace grapnel::freeze
