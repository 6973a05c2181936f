#include "kernels/transpose.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/batch_norm.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/transpose.h"
#include "kernels/error.h"
#include "kernels/reference/arrays.h"
#include "kernels/reference/switch.h"

namespace grapnel {
namespace {

// Copies each image of `from` to the start of the same image of `to`, as far as both reach.
void copyImages(const Tensor& from, Tensor& to) {
  const auto images = static_cast<std::size_t>(to.dims()[0]);
  for (std::size_t image = 0; image < images; ++image)
    std::memcpy(to.data() + image * (to.bytes() / images),
                from.data() + image * (from.bytes() / images),
                std::min(from.bytes(), to.bytes()) / images);
}

}  // namespace

std::optional<MatrixBatch> asMatrixBatch(const Dims& dims, const Dims& permutation) {
  // Dimensions of size 1 move nothing, so they may stand anywhere.
  Dims order;
  std::ranges::copy_if(permutation, std::back_inserter(order),
                       [&](auto axis) { return dims[axis] != 1; });
  const auto sizeOf = [&](auto first, auto last) {
    return std::accumulate(first, last, std::int64_t{1},
                           [&](auto size, auto axis) { return size * dims[axis]; });
  };
  const auto rows = std::ranges::is_sorted_until(order);
  if (rows == order.end()) return MatrixBatch{1, 1, sizeOf(order.begin(), order.end())};
  const auto columns = std::upper_bound(order.begin(), rows, *rows);
  if (!std::is_sorted(rows, order.end()) || order.back() > *columns) return std::nullopt;
  return MatrixBatch{sizeOf(order.begin(), columns), sizeOf(rows, order.end()),
                     sizeOf(columns, rows)};
}

void transpose(const Tensor& from, const Dims& permutation, Tensor& to) {
  if (ReferenceKernels::inUse()) return reference::transpose(from, permutation, to);
  const std::size_t size = byteSize(from.dtype());
  const auto batch = asMatrixBatch(from.dims(), permutation);
  if (batch && batch->rows > 1 && (size == 2 || size == 4))
    return cpu::transposeMatrices(from, *batch, to);
  cpu::copyStrided(to.dims(), size,
                   {from.data(), permuted(cpu::stridesOf(from.dims()), permutation)},
                   {to.data(), cpu::stridesOf(to.dims())});
}

Tensor transpose(const Tensor& from, const Dims& permutation) {
  if (std::ssize(permutation) != from.rank() || !isPermutation(permutation))
    fail("the permutation does not name each of the {} dimensions once", from.rank());
  Tensor to(from.dtype(), permuted(from.dims(), permutation));
  transpose(from, permutation, to);
  return to;
}

Tensor toBlocked(const Tensor& channelsFirst) {
  Dims dims = channelsFirst.dims();
  dims[1] = (dims[1] + kChannelBlock - 1) / kChannelBlock;
  dims.insert(dims.begin() + 2, kChannelBlock);
  Tensor padded = Tensor::filled(channelsFirst.dtype(), dims, 0);
  copyImages(channelsFirst, padded);
  Dims axes(dims.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 2, axes.begin() + 3, axes.end());
  return transpose(padded, axes);
}

Tensor fromBlocked(const Tensor& blocked, std::int64_t channels) {
  Dims axes(blocked.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 2, axes.end() - 1, axes.end());
  Dims dims(blocked.dims().begin(), blocked.dims().end() - 1);
  dims[1] = channels;
  Tensor plain(blocked.dtype(), dims);
  copyImages(transpose(blocked, axes), plain);
  return plain;
}

}  // namespace grapnel
