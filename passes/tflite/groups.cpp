#include "passes/tflite/groups.h"

#include "core/tflite/ops/ops.h"
#include "kernels/transpose.h"
#include "names/tflite.h"

namespace grapnel::tflite {
namespace {

grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  Node node{.op = part.op, .attributes = part.attributes};
  if (filter.dims()[3] != 1) return {node, std::move(filter), "grouped"};
  node.op = &builtinOp(op::DEPTHWISE_CONV_2D);
  node.attributes.erase(attr::quantized_bias_type);
  node.attributes.set(attr::depth_multiplier, filter.dims()[0] / groups);
  return {node, transpose(filter, {3, 1, 2, 0}), "depthwise"};
}

}  // namespace

const grouping::Ops& groupOps() {
  static constexpr OpNames kConvolutions = {op::CONV_2D};
  static constexpr grouping::Ops kOps{kConvolutions, 0, join};
  return kOps;
}

}  // namespace grapnel::tflite
