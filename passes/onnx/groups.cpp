#include "passes/onnx/groups.h"

#include "names/onnx.h"

namespace grapnel::onnx {
namespace {

grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  Node node{.op = part.op, .attributes = part.attributes};
  node.attributes.set(attr::group, groups * part.integer(attr::group));
  const bool isDepthwise = part.is(op::Conv) && filter.dims()[1] == 1;
  return {node, std::move(filter), isDepthwise ? "depthwise" : "grouped"};
}

}  // namespace

const grouping::Ops& groupOps() {
  static constexpr OpNames kConvolutions = {op::Conv, op::ConvTranspose};
  static constexpr grouping::Ops kOps{kConvolutions, 0, join};
  return kOps;
}

}  // namespace grapnel::onnx
