#include "passes/tensorflow/groups.h"

#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

// The depthwise kernels take one stride for both directions, and no dilation.
grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  const Dims& dims = filter.dims();
  Node node{.op = part.op, .attributes = part.attributes};
  const Shape steps = part.integers(attr::strides);
  const int height = part.dataFormat() == Layout::ChannelsFirst ? 2 : 1;
  if (dims[2] != 1 || steps[height] != steps[height + 1] ||
      product(part.integers(attr::dilations)) != 1)
    return {node, std::move(filter), "grouped"};
  node.op = &tensorflowOp(op::DepthwiseConv2dNative);
  node.attributes.erase(attr::use_cudnn_on_gpu);
  return {node, filter.reshaped({dims[0], dims[1], groups, dims[3] / groups}), "depthwise"};
}

}  // namespace

const grouping::Ops& groupOpsOfTensorFlow() {
  static constexpr OpNames kConvolutions = {op::Conv2D};
  static constexpr grouping::Ops kOps{kConvolutions, -1, join};
  return kOps;
}

}  // namespace grapnel
