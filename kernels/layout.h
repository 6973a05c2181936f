#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/tensor.h"

namespace grapnel {

// Where an image or a volume keeps its channels.
enum class Layout : std::uint8_t { Unknown, ChannelsLast, ChannelsFirst };

// Whether a tensor of this rank is an image or a volume, and so has a layout.
constexpr bool isImageRank(int rank) { return rank == 4 || rank == 5; }

// "NHWC" or "NCHW"; for rank 5, "NDHWC" or "NCDHW". Empty for an unknown layout.
std::string_view toString(Layout layout, int rank = 4);
Layout parseLayout(std::string_view name);
Layout opposite(Layout layout);
int channelAxis(Layout layout, int rank);

// The permutation that brings a tensor of the opposite layout into `layout`.
Dims permutationInto(Layout layout, int rank);
// Item i of the result is item permutation[i] of `values`, where an item is `width` values.
Dims permuted(const Dims& values, const Dims& permutation, int width = 1);
bool isPermutation(const Dims& axes);
// The permutation that undoes this one.
Dims inverseOf(const Dims& permutation);

}  // namespace grapnel
