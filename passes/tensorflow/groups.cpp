#include "passes/tensorflow/groups.h"

#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/strided_slice.h"

namespace grapnel {
namespace {

std::optional<grouping::Cut> cutOf(const Graph& graph, const Node& node) {
  if (node.is("Split") || node.is("SplitV"))
    return grouping::Cut{node.inputs[node.is("Split") ? 1 : 0]};
  const std::vector<SliceRange> ranges = rangesOfSlice(graph, node);
  if (ranges.empty()) return std::nullopt;
  return grouping::Cut{node.inputs[0], ranges};
}

// The depthwise kernels take one stride for both directions, and no dilation.
grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  const Dims& dims = filter.dims();
  Node node{.op = part.op, .attributes = part.attributes};
  const Shape steps = part.integers("strides");
  const int height = part.dataFormat() == Layout::ChannelsFirst ? 2 : 1;
  if (dims[2] != 1 || steps[height] != steps[height + 1] ||
      product(part.integers("dilations")) != 1)
    return {node, std::move(filter), "grouped"};
  node.op = &tensorflowOp("DepthwiseConv2dNative");
  node.attributes.erase("use_cudnn_on_gpu");
  return {node, filter.reshaped({dims[0], dims[1], groups, dims[3] / groups}), "depthwise"};
}

}  // namespace

const grouping::Ops& groupOpsOfTensorFlow() {
  static constexpr grouping::Ops kOps{"Conv2D", -1, cutOf, join};
  return kOps;
}

}  // namespace grapnel
