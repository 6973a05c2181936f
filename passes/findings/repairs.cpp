#include "passes/findings/repairs.h"

#include "core/analysis/layouts.h"
#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/graph/order.h"
#include "passes/transposes/permutation.h"

namespace grapnel::repairs {

namespace {

// TensorFlow 1's layers pass none to the op, and update theirs with `moving − batch`.
std::optional<Port> movingStatistic(const Graph& graph, const Node& norm, int output) {
  const Port given = norm.inputs[2 + output];
  if (graph.typeOf(given).shape.elements() > 0) return given;
  for (const Use& use : graph.uses(norm.id)) {
    const Node& reader = graph[use.consumer];
    if (use.output == output && use.input == 1 && reader.is("Sub")) return reader.inputs[0];
  }
  return std::nullopt;
}

Match<std::pair<Port, Port>> matchTraining(const Context& at, const Node& node) {
  const std::optional<Norm> norm = normOp(node);
  if (!norm || !norm->training) return NotACandidate{};
  const auto mean = movingStatistic(at.graph, node, 1);
  const auto variance = movingStatistic(at.graph, node, 2);
  if (!mean || !variance)
    return decline("The graph holds no moving mean and variance for {}", node);
  const NodeSet upstream = upstreamOf(at.graph, {mean->node, variance->node});
  if (upstream.contains(node.id))
    return decline("The moving statistics of {} are read only after it has run", node);
  return std::pair(*mean, *variance);
}

Match<LayoutConflict> matchConflict(const Context& at, const Node& node) {
  const std::optional<LayoutConflict> conflict = layoutConflictAt(at.graph, node);
  if (!conflict) return NotACandidate{};
  if (node.is("Reshape")) return *conflict;
  const Shape& shape = at.graph.inputType(node, conflict->input).shape;
  const bool takesWeights =
      node.op->category == Category::Convolution || normOp(node) || node.is("BiasAdd");
  const Dim expected =
      at.graph.inputType(node, 1).shape[node.op->category == Category::Convolution ? -2 : 0];
  if (node.op->layout.role == LayoutRole::Agnostic ||
      (takesWeights && expected != shape[channelAxis(conflict->given, shape.rank())]))
    return decline(
        "The other operands of {} do not fit its input transposed, so no Transpose can mend it",
        node);
  return *conflict;
}

}  // namespace

void useMovingStatistics(Context& at) {
  at.visit(kMovingStatistics, at.graph.ids(), [&](const Node& node) {
    auto statistics = matchTraining(at, node);
    if (!at.accept(kMovingStatistics, node, statistics)) return;
    Draft draft(at, node);
    Node changed = node;
    std::tie(changed.inputs[3], changed.inputs[4]) = *statistics;
    changed.attributes.set("is_training", false);
    draft.put(std::move(changed));
    draft.commit(kMovingStatistics, fmt::format("{} now uses its moving mean and variance, and not "
                                                "those of each batch. This changes the numbers.",
                                                node));
  });
}

void mendLayouts(Context& at) {
  at.visit(kMend, topologicalIds(at.graph), [&](const Node& node) {
    Match<LayoutConflict> conflict = matchConflict(at, node);
    if (!at.accept(kMend, node, conflict)) return;
    const Port source = node.inputs[conflict->input];
    const TensorType type = at.graph.typeOf(source);
    const Dims permutation = permutationInto(opposite(conflict->given), type.shape.rank());
    Draft draft(at, node);
    if (node.is("Reshape")) {
      draft.become(node.id, "Transpose", {source, draft.integers("perm", permutation)});
    } else {
      draft.connect(node.id, conflict->input, transposed(draft, source, permutation, type.dtype));
    }
    draft.commit(
        kMend,
        fmt::format("A Transpose now brings the data at {} into {}. This changes the numbers.",
                    node, describeOrder(permutation)));
  });
}

}  // namespace grapnel::repairs
