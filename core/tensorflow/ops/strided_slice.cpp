#include "core/tensorflow/ops/strided_slice.h"

#include <algorithm>

namespace grapnel {
namespace {

// An empty `begin` or `end` is masked: the range runs to that end of the dimension.
SliceRange rangeOf(Dim size, std::optional<Dim> begin, std::optional<Dim> end, Dim stride) {
  if (!begin && !end && stride == 1) return {0, 1, size};
  if (!allKnown({size, begin.value_or(0), end.value_or(0), stride}) || stride == 0)
    return {kUnknown, kUnknown, kUnknown};
  const Dim lowest = stride > 0 ? 0 : -1;
  const Dim highest = size + lowest;
  const auto position = [&](std::optional<Dim> index, Dim masked) {
    return index ? std::clamp(*index < 0 ? *index + size : *index, lowest, highest) : masked;
  };
  const Dim first = position(begin, stride > 0 ? lowest : highest);
  const Dim last = position(end, stride > 0 ? highest : lowest);
  const Dim span = std::max<Dim>(stride > 0 ? last - first : first - last, 0);
  return {first, stride, ceilDivide(span, std::abs(stride))};
}

}  // namespace

std::optional<StridedSlice> resolveStridedSlice(const Node& node, const Shape& input,
                                                const Dims& begin, const Dims& end,
                                                const Dims& strides) {
  constexpr int kMaskBits = 32;
  const int count = static_cast<int>(begin.size());
  if (!input.hasRank() || count > kMaskBits || end.size() != begin.size() ||
      strides.size() != begin.size())
    return std::nullopt;
  const auto masked = [&](std::string_view mask, int i) {
    return (node.integer(mask) >> i & 1) != 0;
  };

  int unnamed = input.rank();
  for (int i = 0; i < count; ++i)
    if (!masked("ellipsis_mask", i) && !masked("new_axis_mask", i)) --unnamed;
  if (unnamed < 0) return std::nullopt;

  std::vector<SliceRange> ranges;
  Dims dims;
  const auto takeUnnamedWhole = [&] {
    for (; unnamed > 0; --unnamed) {
      dims.push_back(input[std::ssize(ranges)]);
      ranges.push_back({0, 1, dims.back()});
    }
  };
  for (int i = 0; i < count; ++i) {
    const Dim size = input[std::ssize(ranges)];
    if (masked("ellipsis_mask", i)) {
      takeUnnamedWhole();
    } else if (masked("new_axis_mask", i)) {
      dims.push_back(1);
    } else if (masked("shrink_axis_mask", i)) {
      ranges.push_back({begin[i] < 0 ? add(begin[i], size) : begin[i], 1, 1});
    } else {
      ranges.push_back(
          rangeOf(size, masked("begin_mask", i) ? std::nullopt : std::optional(begin[i]),
                  masked("end_mask", i) ? std::nullopt : std::optional(end[i]), strides[i]));
      dims.push_back(ranges.back().count);
    }
  }
  takeUnnamedWhole();
  return StridedSlice{std::move(ranges), std::move(dims)};
}

std::vector<SliceRange> rangesOfSlice(const Graph& graph, const Node& node) {
  const Shape& input = graph.inputType(node, 0).shape;
  const auto values = [&](int index) {
    return graph.inputType(node, index).values.value_or(Dims());
  };
  const Dims begin = values(1);
  if (node.is("StridedSlice") && !begin.empty() && node.integer("new_axis_mask") == 0) {
    const auto slice = resolveStridedSlice(node, input, begin, values(2), values(3));
    return slice ? slice->ranges : std::vector<SliceRange>();
  }
  const Dims sizes = values(2);
  std::vector<SliceRange> ranges;
  if (!node.is("Slice") || std::ssize(begin) != input.rank() || sizes.size() != begin.size())
    return ranges;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Dim rest = begin[axis] == 0 ? input[axis] : subtract(input[axis], begin[axis]);
    ranges.push_back({begin[axis], 1, sizes[axis] == -1 ? rest : sizes[axis]});
  }
  return ranges;
}

}  // namespace grapnel
