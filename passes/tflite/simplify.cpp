#include "passes/rules/structure/simplify.h"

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
    mergeDuplicates(context, kDuplicate, [](const Node&) { return true; });
  });
}

}  // namespace grapnel::tflite
