// Joining, padding and rearranging tensors of any type.
#pragma once

#include <span>

#include "kernels/layout.h"

namespace grapnel {

// first, first + 1, and so on up to `last`, which is left out.
Dims countingUp(std::int64_t first, std::int64_t last);
// The product of the sizes from `first` up to `last`.
std::int64_t elementsBetween(const Tensor& x, int first, int last);
Tensor tensorOf(const Dims& integers, Dims dims);
Dims integersIn(const Tensor& x);

// A vector, shaped to broadcast along one dimension of a tensor of that rank.
Tensor along(const Tensor& vector, int axis, int rank);
// With a new dimension of size 1.
Tensor unsqueezed(const Tensor& x, std::int64_t axis);
Tensor join(std::span<const Tensor> parts, std::int64_t axis);
Tensor reversed(const Tensor& x, const Dims& axes);
Tensor tiled(const Tensor& x, const Dims& counts);

// How many elements go around a tensor, in each dimension. A negative number takes some away.
struct Margins {
  Dims before;
  Dims after;
};
Tensor padded(const Tensor& x, const Margins& margins, const Tensor& filler);

// Around a b c: Edge gives a a|a b c, Reflect c b|a b c, Symmetric b a|a b c, and Wrap b c|a b c.
enum class PadMode : std::uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };
// Where each element of a padded dimension comes from, in any mode but Constant.
Dims paddedPlaces(std::int64_t size, std::int64_t before, std::int64_t after, PadMode mode);
Tensor padded(const Tensor& x, const Margins& margins, PadMode mode);

// Square blocks of an image's pixels, which trade places with its channels.
struct Blocks {
  std::int64_t size = 1;
  Layout layout = Layout::ChannelsLast;
  bool toSpace = false;
  // Whether the pixels of one block lie side by side among the channels, as in a pixel shuffle.
  bool innermost = false;
};
Tensor moveBlocks(const Tensor& x, const Blocks& blocks, const Dims& result);

// `margins` has a pair for each dimension that is cut into blocks: padding before, or crops after.
Tensor spaceToBatch(const Tensor& x, const Dims& blocks, const Dims& margins, const Dims& result);
Tensor batchToSpace(const Tensor& x, const Dims& blocks, const Dims& margins, const Dims& result);

}  // namespace grapnel
