#include "core/ops/queries.h"
#include "kernels/arrays.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel::norms {
namespace {

constexpr Dim kMostSources = 4096;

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

std::optional<int> axisBefore(const Graph& graph, const Node& node, int axis) {
  const Shape& from = graph.inputType(node, 0).shape;
  if (const Dims* permutation = plainPermutation(graph, node))
    return static_cast<int>(permutation->at(axis));
  const Axes axes = node.is(Kind::Mean) || node.is(Kind::Squeeze) ? axesOf(graph, node) : Axes();
  if (node.is(Kind::Mean) || (axes.values && !axes.values->empty()))
    return axisBeforeDropping(from, axes.values, axis, axes.keepsDims);
  if (node.is(Kind::Reshape) || node.is(Kind::Squeeze) || node.is(Kind::Unsqueeze) ||
      node.is(Kind::Flatten))
    return axisBeforeReshape(from, node.output().shape, axis);
  return std::nullopt;
}

std::optional<Passages> throughConcat(const Graph& graph, const Node& node, int axis) {
  const std::optional<Dims> along = axesOf(graph, node).values;
  if (!along || along->size() != 1 || !isKnown(along->front())) return std::nullopt;
  const bool joinsChannels = node.output().shape.resolveAxis(along->front()) == axis;
  Passages passages;
  Dim first = 0;
  for (const int input : inputsWithRole(node, PortRole::Data)) {
    const Dim count = graph.inputType(node, input).shape[axis];
    if (!isKnown(count) || add(first, count) > node.output().shape[axis]) return std::nullopt;
    passages.inputs.push_back({input, axis, countingUp(first, first + count)});
    if (joinsChannels) first += count;
  }
  return passages;
}

}  // namespace

std::optional<Passages> passagesThrough(const Graph& graph, const Node& node, int axis) {
  const Dim channels = node.output().shape[axis];
  const Shape& from = graph.inputType(node, 0).shape;
  if (channels < 1 || !from.hasRank()) return std::nullopt;
  if (node.is(Kind::Concat)) return throughConcat(graph, node, axis);
  const std::optional<ChannelEffect> own = effectOnChannels(graph, node, axis);
  const ChannelEffect effect = own.value_or(ChannelEffect());
  const std::optional<int> before = own ? axis : axisBefore(graph, node, axis);
  if (!before || effect.sources < 1 || effect.sources > kMostSources ||
      from[*before] != multiply(effect.sources, channels) || !isKnown(from[*before]))
    return std::nullopt;
  Dims sources = countingUp(0, from[*before]);
  for (Dim& channel : sources) channel %= channels;
  return Passages{{{0, *before, sources}}, !effect.addsZeros, effect.picksLargest};
}

}  // namespace grapnel::norms
