#include "passes/onnx/groups.h"

#include "core/onnx/ops/parameters.h"

namespace grapnel::onnx {
namespace {

std::optional<grouping::Cut> cutOf(const Graph& graph, const Node& node) {
  if (!node.op->kernel) return std::nullopt;
  if (node.is("Split")) return grouping::Cut{node.inputs[0]};
  const auto ranges = node.is("Slice") ? sliceRanges(graph, node) : std::nullopt;
  if (!ranges || ranges->empty()) return std::nullopt;
  return grouping::Cut{node.inputs[0], *ranges};
}

grouping::Joined join(const Node& part, Dim groups, Tensor filter) {
  Node node{.op = part.op, .attributes = part.attributes};
  node.attributes.set("group", groups * part.integer("group"));
  const bool isDepthwise = part.is("Conv") && filter.dims()[1] == 1;
  return {node, std::move(filter), isDepthwise ? "depthwise" : "grouped"};
}

}  // namespace

const grouping::Ops& groupOps() {
  static constexpr grouping::Ops kOps{"Conv ConvTranspose", 0, cutOf, join};
  return kOps;
}

}  // namespace grapnel::onnx
