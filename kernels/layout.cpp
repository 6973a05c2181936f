#include "kernels/layout.h"

#include <algorithm>
#include <numeric>

namespace grapnel {

std::string_view toString(Layout layout, int rank) {
  if (layout == Layout::Unknown) return "";
  if (layout == Layout::ChannelsLast) return rank == 5 ? "NDHWC" : "NHWC";
  return rank == 5 ? "NCDHW" : "NCHW";
}

Layout parseLayout(std::string_view name) {
  if (name == "NHWC" || name == "NDHWC") return Layout::ChannelsLast;
  if (name == "NCHW" || name == "NCDHW") return Layout::ChannelsFirst;
  return Layout::Unknown;
}

Layout opposite(Layout layout) {
  if (layout == Layout::Unknown) return layout;
  return layout == Layout::ChannelsLast ? Layout::ChannelsFirst : Layout::ChannelsLast;
}

int channelAxis(Layout layout, int rank) { return layout == Layout::ChannelsFirst ? 1 : rank - 1; }

Dims permutationInto(Layout layout, int rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (rank < 3) return axes;
  const auto newSecond = layout == Layout::ChannelsFirst ? axes.end() - 1 : axes.begin() + 2;
  std::rotate(axes.begin() + 1, newSecond, axes.end());
  return axes;
}

Dims permuted(const Dims& values, const Dims& permutation, int width) {
  Dims result;
  result.reserve(values.size());
  for (const auto axis : permutation)
    for (int i = 0; i < width; ++i) result.push_back(values.at(axis * width + i));
  return result;
}

Dims inverseOf(const Dims& permutation) {
  Dims inverse(permutation.size());
  for (std::int64_t i = 0; i < std::ssize(permutation); ++i) inverse.at(permutation[i]) = i;
  return inverse;
}

bool isPermutation(const Dims& axes) {
  Dims sorted = axes;
  std::ranges::sort(sorted);
  for (std::int64_t i = 0; i < std::ssize(sorted); ++i)
    if (sorted[i] != i) return false;
  return true;
}

}  // namespace grapnel
