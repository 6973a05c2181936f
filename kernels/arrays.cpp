#include "kernels/arrays.h"

#include <algorithm>
#include <numeric>

#include "kernels/error.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

std::int64_t checkedSum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("its result is too large");
  return sum;
}

// Beside a size of 0, the others may be so large that their product wraps round.
std::int64_t wrappingProduct(std::span<const std::int64_t> sizes) {
  return static_cast<std::int64_t>(
      std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{1}, std::multiplies()));
}

Dims paddedDims(const Tensor& x, const Margins& margins) {
  if (std::ssize(margins.before) != x.rank())
    fail("its paddings do not fit the shape {}", toString(x.dims()));
  Dims dims = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    dims[axis] = checkedSum(checkedSum(dims[axis], margins.before[axis]), margins.after[axis]);
    if (dims[axis] < 0) fail("it takes more away than the shape {} has", toString(x.dims()));
  }
  return dims;
}

// An image of N × (rows · block) × rest is `split` into N × rows × block × rest, and likewise in
// further dimensions. `order` then brings the blocks to the front.
struct BatchBlocks {
  BatchBlocks(const Dims& batched, const Dims& blocks, const Dims& margins) : whole(batched) {
    const std::size_t count = blocks.size();
    if (margins.size() != 2 * count || batched.size() <= count || count == 0 ||
        std::ranges::min(blocks) < 1 || wrappingProduct(blocks) < 1)
      fail("its blocks do not fit its input");
    split = {whole[0] /= wrappingProduct(blocks)};
    for (std::int64_t i = 0; i < std::ssize(blocks); ++i) {
      split.insert(split.end(), {batched[i + 1], blocks[i]});
      whole[i + 1] = wrappingProduct(std::span(split).last(2));
      order.push_back(2 * i + 2);
    }
    split.push_back(wrappingProduct(std::span(batched).subspan(count + 1)));
    order.push_back(0);
    for (std::int64_t i = 0; i <= std::ssize(blocks); ++i) order.push_back(2 * i + 1);
  }

  Dims whole;
  Dims split;
  Dims order;
};

View withinMargins(const Tensor& whole, const Dims& margins, const Dims& dims) {
  View inside(whole);
  for (std::int64_t i = 0; 2 * i < std::ssize(margins); ++i)
    inside.narrow(i + 1, margins[2 * i], dims[i + 1]);
  return inside;
}

}  // namespace

Dims countingUp(std::int64_t first, std::int64_t last) {
  Dims values(std::max<std::int64_t>(last - first, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::int64_t elementsBetween(const Tensor& x, int first, int last) {
  return wrappingProduct(std::span(x.dims()).subspan(first, last - first));
}

Tensor tensorOf(const Dims& integers, Dims dims) {
  Tensor vector(DType::Int64, {std::ssize(integers)});
  std::ranges::copy(integers, vector.data<std::int64_t>());
  return vector.reshaped(std::move(dims));
}

Dims integersIn(const Tensor& x) {
  const Tensor wide = x.cast(DType::Int64);
  return {wide.data<std::int64_t>(), wide.data<std::int64_t>() + wide.size()};
}

Tensor along(const Tensor& vector, int axis, int rank) {
  Dims dims(rank, 1);
  dims[checkedAxis(axis, rank)] = vector.size();
  return vector.reshaped(dims);
}

Tensor unsqueezed(const Tensor& x, std::int64_t axis) {
  Dims dims = x.dims();
  dims.insert(dims.begin() + checkedAxis(axis, x.rank() + 1), 1);
  return x.reshaped(dims);
}

Tensor join(std::span<const Tensor> parts, std::int64_t axis) {
  if (parts.empty()) fail("it has nothing to join");
  Dims dims = parts[0].dims();
  axis = checkedAxis(axis, parts[0].rank());
  dims[axis] = 0;
  for (const Tensor& part : parts)
    dims[axis] = checkedSum(dims[axis], part.dims()[checkedAxis(axis, part.rank())]);
  Tensor whole(parts[0].dtype(), dims);
  for (std::int64_t start = 0; const Tensor& part : parts) {
    View(whole).narrow(axis, start, part.dims()[axis]).assign(part.cast(whole.dtype()));
    start += part.dims()[axis];
  }
  return whole;
}

Tensor reversed(const Tensor& x, const Dims& axes) {
  View view(x);
  for (const std::int64_t axis : axes) {
    const std::int64_t size = x.dims()[checkedAxis(axis, x.rank())];
    view.narrow(axis, size - 1, size, -1);
  }
  return view.copy();
}

Tensor tiled(const Tensor& x, const Dims& counts) {
  if (std::ssize(counts) != x.rank())
    fail("its {} counts do not fit the shape {}", counts.size(), toString(x.dims()));
  Dims once;
  Dims repeated;
  Dims result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    once.insert(once.end(), {1, x.dims()[axis]});
    repeated.insert(repeated.end(), {counts[axis], x.dims()[axis]});
    result.push_back(wrappingProduct(std::span(repeated).last(2)));
  }
  return View(x.reshaped(once)).broadcastTo(repeated).copy().reshaped(result);
}

Tensor padded(const Tensor& x, const Margins& margins, const Tensor& filler) {
  const Tensor result =
      View(filler.cast(x.dtype()).reshaped({})).broadcastTo(paddedDims(x, margins)).copy();
  View from(x);
  View to(result);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t cut = std::max<std::int64_t>(-margins.before[axis], 0);
    const std::int64_t count =
        x.dims()[axis] - cut + std::min<std::int64_t>(margins.after[axis], 0);
    if (count <= 0) return result;
    from.narrow(axis, cut, count);
    to.narrow(axis, margins.before[axis] + cut, count);
  }
  to.assign(from);
  return result;
}

Dims paddedPlaces(std::int64_t size, std::int64_t before, std::int64_t after, PadMode mode) {
  if (size < 1) fail("it has no elements to repeat");
  const std::int64_t repeatsEdge = mode == PadMode::Symmetric ? 1 : 0;
  const std::int64_t period = mode == PadMode::Wrap ? size : 2 * (size - 1 + repeatsEdge);
  Dims places = countingUp(-before, size + after);
  for (std::int64_t& place : places) {
    place = mode == PadMode::Edge || size == 1 ? std::clamp<std::int64_t>(place, 0, size - 1)
                                               : (place % period + period) % period;
    if (place >= size) place = period - repeatsEdge - place;
  }
  return places;
}

Tensor padded(const Tensor& x, const Margins& margins, PadMode mode) {
  if (Tensor room(x.dtype(), paddedDims(x, margins)); room.size() == 0) return room;
  Margins cuts = margins;
  for (Dims* side : {&cuts.before, &cuts.after})
    for (std::int64_t& margin : *side) margin = std::min<std::int64_t>(margin, 0);
  Tensor y = padded(x, cuts, Tensor::filled(DType::Int32, {}, 0));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t before = margins.before[axis] - cuts.before[axis];
    const std::int64_t after = margins.after[axis] - cuts.after[axis];
    if (before + after > 0) y = take(y, axis, paddedPlaces(y.dims()[axis], before, after, mode));
  }
  return y;
}

Tensor moveBlocks(const Tensor& x, const Blocks& blocks, const Dims& result) {
  const std::int64_t size = blocks.size;
  if (size < 1 || x.rank() != 4) fail("it takes 4 dimensions and a block of 1 or more");
  const Dims& image = blocks.toSpace ? result : x.dims();
  const bool last = blocks.layout == Layout::ChannelsLast;
  const Dims inSpace = last
                           ? Dims{image[0], image[1] / size, size, image[2] / size, size, image[3]}
                           : Dims{image[0], image[1], image[2] / size, size, image[3] / size, size};
  const Dims outermost = last ? Dims{0, 1, 3, 2, 4, 5} : Dims{0, 3, 5, 1, 2, 4};
  // By chance, this one order serves both layouts.
  const Dims intoDepth = blocks.innermost ? Dims{0, 1, 3, 5, 2, 4} : outermost;
  const Tensor parts = x.reshaped(blocks.toSpace ? permuted(inSpace, intoDepth) : inSpace);
  return transpose(parts, blocks.toSpace ? inverseOf(intoDepth) : intoDepth).reshaped(result);
}

Tensor spaceToBatch(const Tensor& x, const Dims& blocks, const Dims& margins, const Dims& result) {
  const BatchBlocks plan(result, blocks, margins);
  const Tensor whole = Tensor::filled(x.dtype(), plan.whole, 0);
  withinMargins(whole, margins, x.dims()).assign(x);
  return transpose(whole.reshaped(plan.split), plan.order).reshaped(result);
}

Tensor batchToSpace(const Tensor& x, const Dims& blocks, const Dims& margins, const Dims& result) {
  const BatchBlocks plan(x.dims(), blocks, margins);
  const Tensor whole =
      transpose(x.reshaped(permuted(plan.split, plan.order)), inverseOf(plan.order));
  return withinMargins(whole.reshaped(plan.whole), margins, result).copy();
}

}  // namespace grapnel
