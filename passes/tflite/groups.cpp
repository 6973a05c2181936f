#include "passes/tflite/groups.h"

#include "core/tensorflow/ops/strided_slice.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/twins.h"
#include "kernels/transpose.h"

namespace grapnel::tflite {
namespace {

std::optional<grouping::Cut> cutOf(const Graph& graph, const Node& node) {
  if (!isTfLite(node) || !node.op->kernel || !twinOf(*node.op)) return std::nullopt;
  if (node.is("SPLIT") || node.is("SPLIT_V")) return grouping::Cut{node.inputs[dataInputOf(node)]};
  const std::vector<SliceRange> ranges =
      rangesOfSlice(graph, asTensorFlow(node, *twinOf(*node.op)));
  if (ranges.empty()) return std::nullopt;
  return grouping::Cut{node.inputs[0], ranges};
}

grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  Node node{.op = part.op, .attributes = part.attributes};
  if (filter.dims()[3] != 1) return {node, std::move(filter), "grouped"};
  node.op = &builtinOp("DEPTHWISE_CONV_2D");
  node.attributes.erase("quantized_bias_type");
  node.attributes.set("depth_multiplier", filter.dims()[0] / groups);
  return {node, transpose(filter, {3, 1, 2, 0}), "depthwise"};
}

}  // namespace

const grouping::Ops& groupOps() {
  static constexpr grouping::Ops kOps{"CONV_2D", 0, cutOf, join};
  return kOps;
}

}  // namespace grapnel::tflite
