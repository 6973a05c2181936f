#include "passes/rules/numeric/passage.h"

#include <numeric>

#include "passes/rules/transposes/permutation.h"

namespace grapnel::norms {
namespace {

constexpr Dim kLargestBlock = 64;

Dims range(Dim first, Dim count) {
  Dims values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Dim elementsAfter(const Shape& shape, int axis) {
  return product({shape.dims().begin() + axis + 1, shape.dims().end()});
}

std::optional<int> axisBeforeReshape(const Shape& from, const Shape& to, int axis) {
  const Dim inner = elementsAfter(to, axis);
  for (int candidate = from.rank() - 1; candidate >= 0 && isKnown(inner); --candidate)
    if (from[candidate] == to[axis] && elementsAfter(from, candidate) == inner) return candidate;
  return std::nullopt;
}

// The dimension of the input that is this one of the result, once the named ones are dropped.
std::optional<int> axisBeforeDropping(const Shape& from, const std::optional<Dims>& dropped,
                                      int axis, bool keepsDims) {
  if (!dropped || !allKnown(*dropped) || (dropped->empty() && !keepsDims)) return std::nullopt;
  for (int candidate = 0, position = 0; candidate < from.rank(); ++candidate) {
    const bool goes = std::ranges::any_of(
        *dropped, [&](Dim other) { return from.resolveAxis(other) == candidate; });
    if (!goes && position == axis) return candidate;
    if (!goes || keepsDims) ++position;
  }
  return std::nullopt;
}

bool slicesForwards(const Graph& graph, const Node& node) {
  const std::optional<Dims>& strides = graph.inputType(node, 3).values;
  return strides && std::ranges::all_of(*strides, [](Dim stride) { return stride > 0; }) &&
         node.integer("new_axis_mask") == 0 && node.integer("shrink_axis_mask") == 0;
}

bool worksWithinChannels(const Graph& graph, const Node& node, int axis) {
  const TensorType& x = graph.inputType(node, 0);
  const std::string& op = node.op->name;
  if (op == "Identity" || op == "StopGradient" || op == "Slice" || op == "Pad" || op == "MirrorPad")
    return true;
  if (op == "Cast") return isFloating(x.dtype);
  if (op == "StridedSlice") return slicesForwards(graph, node);
  if (op == "BatchToSpaceND" || op == "SpaceToBatchND") {
    const Dim blocks = graph.inputType(node, 1).shape[0];
    return isKnown(blocks) && axis > blocks;
  }
  const bool pools = op == "AvgPool" || op == "AvgPool3D" || op == "MaxPool" || op == "MaxPool3D";
  return (pools || op == "ResizeBilinear" || op == "ResizeNearestNeighbor") &&
         axis == channelAxis(node.dataFormat(), x.shape.rank()) &&
         (!pools || Shape(node.integers("ksize"))[axis] == 1);
}

std::optional<int> axisBefore(const Graph& graph, const Node& node, int axis) {
  const Shape& from = graph.inputType(node, 0).shape;
  if (const Dims* permutation = plainPermutation(graph, node))
    return static_cast<int>(permutation->at(axis));
  if (node.is("Mean"))
    return axisBeforeDropping(from, graph.inputType(node, 1).values, axis, node.flag("keep_dims"));
  if (node.is("Squeeze") && !node.integers("squeeze_dims").empty())
    return axisBeforeDropping(from, node.integers("squeeze_dims"), axis, false);
  if (node.is("Reshape") || node.is("Squeeze") || node.is("ExpandDims"))
    return axisBeforeReshape(from, node.output().shape, axis);
  return worksWithinChannels(graph, node, axis) ? std::optional(axis) : std::nullopt;
}

std::optional<Passages> throughConcat(const Graph& graph, const Node& node, int axis) {
  const int parts = node.inputCount() - 1;
  const std::optional<Dims>& along = graph.inputType(node, parts).values;
  if (!along || along->size() != 1 || !isKnown(along->front())) return std::nullopt;
  const bool joinsChannels = node.output().shape.resolveAxis(along->front()) == axis;
  Passages passages;
  Dim first = 0;
  for (int input = 0; input < parts; ++input) {
    const Dim count = graph.inputType(node, input).shape[axis];
    if (!isKnown(count) || add(first, count) > node.output().shape[axis]) return std::nullopt;
    passages.inputs.push_back({input, axis, range(first, count)});
    if (joinsChannels) first += count;
  }
  return passages;
}

}  // namespace

std::optional<Passages> passagesThrough(const Graph& graph, const Node& node, int axis) {
  const Dim channels = node.output().shape[axis];
  const Shape& from = graph.inputType(node, 0).shape;
  if (channels < 1 || !from.hasRank()) return std::nullopt;
  if (node.is("ConcatV2")) return throughConcat(graph, node, axis);
  if (const Dim block = node.integer("block_size");
      node.is("DepthToSpace") && axis == channelAxis(node.dataFormat(), 4) && isKnown(from[axis]) &&
      from[axis] == multiply(multiply(block, block), channels) && block <= kLargestBlock) {
    Dims sources = range(0, from[axis]);
    for (Dim& channel : sources) channel %= channels;
    return Passages{{{0, axis, sources}}};
  }
  const std::optional<int> before = axisBefore(graph, node, axis);
  if (!before || from[*before] != channels) return std::nullopt;
  return Passages{{{0, *before, range(0, channels)}},
                  !node.is("Pad") && !node.is("SpaceToBatchND"),
                  node.op->name.starts_with("MaxPool")};
}

}  // namespace grapnel::norms
