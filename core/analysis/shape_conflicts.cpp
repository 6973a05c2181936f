#include "core/analysis/shape_conflicts.h"

#include <fmt/format.h>

#include "core/analysis/norms.h"
#include "core/ops/ports.h"

namespace grapnel {

namespace {

bool differ(Dim a, Dim b) { return isKnown(a) && isKnown(b) && a != b; }

// The input whose shape does not fit that of the first.
std::optional<int> misfitInput(const Graph& graph, const Node& node) {
  const auto shape = [&](int input) -> const Shape& { return graph.inputType(node, input).shape; };
  const Dim channels = node.dataFormat() == Layout::ChannelsFirst ? shape(0)[1] : shape(0)[-1];
  for (int input = 1; input < node.inputCount(); ++input) {
    bool misfits = false;
    for (int axis = -1; axis >= -std::min(shape(0).rank(), shape(input).rank()); --axis) {
      const bool sizesDiffer = differ(shape(0)[axis], shape(input)[axis]);
      if (node.op->layout.form == LayoutForm::Broadcast)
        misfits |= sizesDiffer && shape(0)[axis] != 1 && shape(input)[axis] != 1;
      const auto& along = graph.inputType(node, node.inputCount() - 1).values;
      if (node.is("ConcatV2") && input + 1 < node.inputCount() && along && along->size() == 1 &&
          isKnown(along->front()))
        misfits |=
            sizesDiffer && shape(0).resolveAxis(axis) != shape(0).resolveAxis(along->front());
    }
    if (node.is("AddN")) misfits = !compatible(shape(0), shape(input));
    if (node.is("BiasAdd") || normOp(node))
      misfits = shape(input)[0] != 0 && differ(shape(input)[0], channels);
    if (node.is("Conv2D") || node.is("Conv3D"))
      misfits = isKnown(channels) && shape(1)[-2] > 0 && channels % shape(1)[-2] != 0;
    if (node.is("DepthwiseConv2dNative")) misfits = differ(channels, shape(1)[-2]);
    if (node.is("MatMul"))
      misfits = differ(shape(0)[node.flag("transpose_a") ? 0 : 1],
                       shape(1)[node.flag("transpose_b") ? 1 : 0]);
    if (node.is("Reshape")) misfits = differ(shape(0).elements(), node.output().shape.elements());
    if (misfits) return input;
  }
  return std::nullopt;
}

}  // namespace

std::string shapeConflictAt(const Graph& graph, const Node& node) {
  if (const std::optional<int> input = misfitInput(graph, node))
    return fmt::format(
        "{} takes the shape {}, which does not fit its {} of {}.", node.name,
        toString(graph.inputType(node, 0).shape), node.inputName(*input),
        toString(node.is("Reshape") ? node.output().shape : graph.inputType(node, *input).shape));
  const auto& stored = node.attribute<std::vector<Shape>>("_output_shapes");
  // The shapes of a batch norm's reserve spaces differ between versions of TensorFlow.
  const auto ports = node.op->category == Category::Normalization
                         ? std::min<std::ptrdiff_t>(std::ssize(stored), 3)
                         : std::ssize(stored);
  for (int port = 0; port < ports; ++port)
    if (!compatible(stored[port], node.output(port).shape))
      return fmt::format("The file says that {} gives {}, but its inputs make that {}.",
                         graph.nameOf({node.id, port}), toString(stored[port]),
                         toString(node.output(port).shape));
  return "";
}

}  // namespace grapnel
