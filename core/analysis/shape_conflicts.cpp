#include "core/analysis/shape_conflicts.h"

#include <fmt/format.h>

#include "core/analysis/norms.h"
#include "core/ops/ports.h"

namespace grapnel {

namespace {

bool differ(Dim a, Dim b) { return isKnown(a) && isKnown(b) && a != b; }

// Whether the sizes differ along a dimension, counted from the end, in which `mayDiffer` is false.
template <class MayDiffer>
bool clash(const Shape& a, const Shape& b, MayDiffer mayDiffer) {
  for (int axis = -1; axis >= -std::min(a.rank(), b.rank()); --axis)
    if (differ(a[axis], b[axis]) && !mayDiffer(axis)) return true;
  return false;
}

bool misfits(const Graph& graph, const Node& node, int input) {
  const Shape& first = graph.inputType(node, 0).shape;
  const Shape& other = graph.inputType(node, input).shape;
  const Dim channels = node.dataFormat() == Layout::ChannelsFirst ? first[1] : first[-1];
  if (node.is("AddN")) return !compatible(first, other);
  if (node.is("BiasAdd") || normOp(node)) return other[0] != 0 && differ(other[0], channels);
  if (node.is("Conv2D") || node.is("Conv3D"))
    return isKnown(channels) && other[-2] > 0 && channels % other[-2] != 0;
  if (node.is("DepthwiseConv2dNative")) return differ(channels, other[-2]);
  if (node.is("MatMul"))
    return differ(first[node.flag("transpose_a") ? 0 : 1], other[node.flag("transpose_b") ? 1 : 0]);
  if (node.is("Reshape")) return differ(first.elements(), node.output().shape.elements());
  if (node.op->layout.form == LayoutForm::Broadcast)
    return clash(first, other, [&](int axis) { return first[axis] == 1 || other[axis] == 1; });
  const auto& along = graph.inputType(node, node.inputCount() - 1).values;
  if (!node.is("ConcatV2") || input + 1 == node.inputCount() || !along || along->size() != 1 ||
      !isKnown(along->front()))
    return false;
  return clash(first, other, [&, joined = first.resolveAxis(along->front())](int axis) {
    return first.resolveAxis(axis) == joined;
  });
}

// The input whose shape does not fit that of the first.
std::optional<int> misfitInput(const Graph& graph, const Node& node) {
  for (int input = 1; input < node.inputCount(); ++input)
    if (misfits(graph, node, input)) return input;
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
