#include "passes/rules/structure/simplify.h"

#include "core/tflite/dialect.h"
#include "names/tflite.h"
#include "passes/rules/transposes/tidy.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

Match<Edit> matchMerge(const Context& context, const Node& node) {
  const Node& before = context.graph.producer(node, 0);
  if (!changesOnlyShape(context.graph, node) || !changesOnlyShape(context.graph, before))
    return NotACandidate{};
  return mergeReshapes(context, before, node, changesOnlyShape);
}

// A tensor whose SHAPE lies a few ops before the node.
std::optional<Port> measuredBefore(const Graph& graph, const Node& node, int depth = 8) {
  if (node.is(op::SHAPE)) return node.inputs.at(0);
  for (const Port input : node.inputs) {
    if (depth == 0 || !graph.typeOf(input).values) continue;
    if (graph[input.node].constant()) continue;
    return measuredBefore(graph, graph[input.node], depth - 1);
  }
  return std::nullopt;
}

Match<Edit> matchSizes(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  const TensorType& list = node.output();
  if (!list.values || node.outputs.size() != 1 || list.shape.rank() > 1 || allKnown(*list.values) ||
      (list.dtype != DType::Int32 && list.dtype != DType::Int64) || node.is(op::SHAPE) ||
      node.is(Kind::Result) ||
      (node.inputCount() > 0 && graph.producer(node, 0).is(op::SHAPE) && !node.is(op::CAST)))
    return NotACandidate{};
  const std::optional<Port> measured = measuredBefore(graph, node);
  if (!measured) return NotACandidate{};
  const Dims& sizes = graph.typeOf(*measured).shape.dims();
  const Dims axes = transformed(*list.values, [&](Dim size) -> Dim {
    return std::ranges::find(sizes, size) - sizes.begin();
  });
  if (std::ranges::count(*list.values, kUnknown) > 0 ||
      std::ranges::count(axes, std::ssize(sizes)) > 0)
    return NotACandidate{};
  return Edit{fmt::format("{} only holds sizes of {}, which can be read from its shape at once.",
                          node, graph.nameOf(*measured)),
              [&node, &list, measured, axes,
               isWhole = *list.values == sizes && list.shape.rank() == 1](Draft& draft) {
                Blueprint shape = make(op::SHAPE, {*measured}, {{attr::out_type, list.dtype}});
                if (isWhole) return draft.become(node.id, std::move(shape));
                draft.become(node.id, op::GATHER,
                             {draft.add("shape", std::move(shape)),
                              draft.constant("axes", Constant::ofInts(axes, list.shape.dims()))});
              }};
}

}  // namespace

Match<Edit> matchRoundTrip(const Context& context, const Node& node) {
  const Node& before = context.graph.producer(node, 0);
  if (!node.is(op::QUANTIZE) || !node.op->kernel || !before.is(Kind::Dequantize))
    return NotACandidate{};
  const TensorType& source = context.graph.inputType(before, 0);
  if (source.dtype != node.output().dtype || source.quantization != node.output().quantization)
    return decline("{} quantizes otherwise than the input of {} was", node, before);
  return bypassing(
      node, before.inputs[0],
      fmt::format("{} undoes {}, so its readers can do without either.", node, before));
}

void simplify(Context& context) {
  using namespace simplifying;
  inRounds(context, [&] {
    foldConstantsAndTargets(context);
    removeNoOps(context, kIdle);
    carryOutEverywhere(context, kRoundTrip, matchRoundTrip);
    carryOutEverywhere(context, kMerge, matchMerge);
    std::vector<NodeId> lastFirst = topologicalIds(context.graph);
    std::ranges::reverse(lastFirst);
    carryOutAt(context, kSizes, lastFirst, matchSizes);
    mergeDuplicates(context, kDuplicate, [](const Node&) { return true; });
  });
}

}  // namespace grapnel::tflite
