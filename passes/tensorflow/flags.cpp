#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/runtime/constant_values.h"
#include "core/tensorflow/dialect.h"
#include "passes/driver/draft.h"
#include "passes/rules/structure/inline.h"
#include "passes/tensorflow/freezing.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::freeze {
namespace {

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

}  // namespace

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

}  // namespace grapnel::freeze
