#include "core/analysis/layouts.h"

#include <algorithm>

#include "core/graph/op_reader.h"
#include "core/graph/order.h"
#include "core/ops/queries.h"

namespace grapnel {

namespace {

// The layout that a Transpose by this permutation expects; unknown for any other node.
Layout expectedByTranspose(const Graph& graph, const Node& node, int rank) {
  const Dims* order = node.reader().permutation(graph, node);
  if (!order || std::ssize(*order) != rank) return Layout::Unknown;
  const Layout reached = layoutReachedBy(*order);
  return reached == Layout::Unknown ? reached : opposite(reached);
}

LayoutDecision expectedDownstream(const Graph& graph, Port tensor, bool throughTransposes = true) {
  constexpr int kMostEdges = 128;
  const int rank = graph.typeOf(tensor).shape.rank();
  std::vector<Port> open{tensor};
  int edges = 0;
  for (std::size_t next = 0; next < open.size(); ++next) {
    const Port port = open[next];
    for (const Use& use : graph.uses(port.node)) {
      if (++edges > kMostEdges) return {};
      if (use.output != port.index) continue;
      const Node& reader = graph[use.consumer];
      if (const Layout layout = expectedByTranspose(graph, reader, rank);
          throughTransposes && layout != Layout::Unknown)
        return {layout, &reader};
      if (inputRoles(reader)[use.input] != PortRole::Data) continue;
      if (reader.op->layout.role != LayoutRole::Agnostic) return {reader.dataFormat(), &reader};
      if (reader.output().shape.rank() == rank && reader.op->layout.form != LayoutForm::Parallel)
        open.push_back({reader.id, 0});
    }
  }
  return {};
}

const Node* deciderUpstream(const Graph& graph, Port tensor) {
  const Layout layout = graph.typeOf(tensor).layout;
  for (;;) {
    const Node& node = graph[tensor.node];
    if (node.op->layout.role == LayoutRole::Sensitive ||
        node.op->layout.role == LayoutRole::Fixed || node.is(Kind::Transpose))
      return &node;
    const auto source = std::ranges::find_if(node.inputs, [&](Port input) {
      return graph.typeOf(input).layout == layout && !closesLoop(graph[input.node]);
    });
    if (source == node.inputs.end()) return &node;
    tensor = *source;
  }
}

bool reshapesForTranspose(const Graph& graph, const Node& node) {
  const TensorType& input = graph.inputType(node, 0);
  const Shape& output = node.output().shape;
  if (input.layout == Layout::Unknown || !isImage(input.shape) ||
      output.rank() != input.shape.rank())
    return false;
  const Layout other = opposite(input.layout);
  const Dim channels = input.shape[channelAxis(input.layout, output.rank())];
  const Dims moved = permuted(input.shape.dims(), permutationInto(other, output.rank()));
  const Dim perImage = product({moved.begin() + 1, moved.end()});
  // With one channel or one pixel, the two layouts are the same in memory.
  return isKnown(perImage) && channels != 1 && perImage != channels && compatible(moved, output) &&
         expectedDownstream(graph, {node.id, 0}, /*throughTransposes=*/false).layout == other;
}

}  // namespace

Layout layoutOf(const Graph& graph, Port tensor) {
  const TensorType& type = graph.typeOf(tensor);
  return type.layout != Layout::Unknown || !isImage(type.shape)
             ? type.layout
             : expectedDownstream(graph, tensor).layout;
}

LayoutDecision decideLayout(const Graph& graph, Port tensor) {
  const TensorType& type = graph.typeOf(tensor);
  if (type.layout != Layout::Unknown) return {type.layout, deciderUpstream(graph, tensor)};
  return isImage(type.shape) ? expectedDownstream(graph, tensor) : LayoutDecision();
}

std::optional<LayoutConflict> layoutConflictAt(const Graph& graph, const Node& node) {
  // Where no op can name its layout, any dimension may rightly be put where the channels go.
  if (node.op->layout.attribute.empty()) return std::nullopt;
  if (node.is(Kind::Reshape) && reshapesForTranspose(graph, node))
    return LayoutConflict{0, graph.inputType(node, 0).layout};
  const LayoutFacts& facts = node.op->layout;
  if (facts.role == LayoutRole::None || facts.form == LayoutForm::Parallel) return std::nullopt;
  const Layout expected =
      facts.role == LayoutRole::Agnostic ? node.output().layout : node.dataFormat();
  for (const int input : inputsWithRole(node, PortRole::Data)) {
    const TensorType& type = graph.inputType(node, input);
    const bool sameRank =
        facts.role != LayoutRole::Agnostic || type.shape.rank() == node.output().shape.rank();
    if (expected != Layout::Unknown && type.layout == opposite(expected) && sameRank &&
        isImage(type.shape))
      return LayoutConflict{input, type.layout};
  }
  return std::nullopt;
}

}  // namespace grapnel
