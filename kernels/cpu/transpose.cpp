// Squares of one vector's width are transposed in registers, into a buffer that fits the core's
// cache. The buffer then leaves in whole rows, so that both sides of memory see long stretches.

#include "kernels/cpu/transpose.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/cpu/machine.h"
#include "kernels/cpu/tuning.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t kCacheLine = 64;

template <class T>
struct Panel {
  using Tag = hn::CappedTag<T, 16>;
  static constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Tag()));

  // Dealing the elements out into evens and odds, once for each bit of the width, transposes a
  // square.
  static HWY_INLINE void transposeSquare(const T* from, std::int64_t fromStride, T* to,
                                         std::int64_t toStride) {
    hn::Vec<Tag> rows[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = hn::LoadU(Tag(), from + i * fromStride);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
    for (int bit = 1; bit < kLanes; bit *= 2) {
      hn::Vec<Tag> dealt[kLanes];
#pragma GCC unroll 8
      for (int i = 0; i < kLanes / 2; ++i) {
        dealt[i] = hn::ConcatEven(Tag(), rows[2 * i + 1], rows[2 * i]);
        dealt[i + kLanes / 2] = hn::ConcatOdd(Tag(), rows[2 * i + 1], rows[2 * i]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) rows[i] = dealt[i];
    }
#endif
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) hn::StoreU(rows[i], Tag(), to + i * toStride);
  }

  static void transpose(const T* from, std::int64_t fromStride, std::int64_t rows,
                        std::int64_t columns, T* to, std::int64_t toStride) {
    if (rows < kLanes || columns < kLanes) {
      for (std::int64_t row = 0; row < rows; ++row)
        for (std::int64_t column = 0; column < columns; ++column)
          to[column * toStride + row] = from[row * fromStride + column];
      return;
    }
    // The last square of each side overlaps the one before it.
    for (std::int64_t nextRow = 0; nextRow < rows; nextRow += kLanes) {
      const std::int64_t row = std::min(nextRow, rows - kLanes);
      for (std::int64_t nextColumn = 0; nextColumn < columns; nextColumn += kLanes) {
        const std::int64_t column = std::min(nextColumn, columns - kLanes);
        transposeSquare(from + row * fromStride + column, fromStride, to + column * toStride + row,
                        toStride);
      }
    }
  }

  // Writes the whole cache lines of a row around the cache.
  static void streamOut(const T* from, std::int64_t count, T* to) {
    constexpr hn::ScalableTag<T> kWide;
    constexpr auto kPerLine = kCacheLine / static_cast<std::int64_t>(sizeof(T));
    const auto misalignment =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % kCacheLine / sizeof(T));
    const std::int64_t head = std::min(count, (kPerLine - misalignment) % kPerLine);
    const std::int64_t tail = head + (count - head) / kPerLine * kPerLine;
    std::copy_n(from, head, to);
    for (std::int64_t i = head; i < tail; i += static_cast<std::int64_t>(hn::Lanes(kWide)))
      hn::Stream(hn::LoadU(kWide, from + i), kWide, to + i);
    std::copy(from + tail, from + count, to + tail);
  }
};

template <class T>
void transposeAll(const T* from, const MatrixBatch& batch, T* to) {
  const std::int64_t elements = batch.count * batch.rows * batch.columns;
  const bool bypassCache = !staysInCache(2 * elements * sizeof(T));
  const auto otherSide = [](std::int64_t side, std::int64_t unit) {
    return std::max(tuning.panelElements / side / unit * unit, unit);
  };
  const bool isLow = batch.rows <= 2 * tuning.panelSide;
  const std::int64_t width =
      std::min(batch.columns, isLow ? otherSide(batch.rows, 16) : tuning.panelSide);
  const std::int64_t height = isLow ? batch.rows : std::min(batch.rows, otherSide(width, 32));
  const std::int64_t across = (batch.columns + width - 1) / width;
  const std::int64_t down = (batch.rows + height - 1) / height;

#pragma omp parallel if (elements > 2 * tuning.movesPerThread)
  {
    // Padded, or rows whose length is a power of two would compete for the same cache sets.
    const std::int64_t stride = down == 1 ? height : height + 16;
    std::vector<T> buffer(bypassCache ? stride * width : 0);
#pragma omp for schedule(static) nowait
    for (std::int64_t panel = 0; panel < batch.count * down * across; ++panel) {
      const std::int64_t matrix = panel / (down * across) * batch.rows * batch.columns;
      const std::int64_t row = panel / across % down * height;
      const std::int64_t column = panel % across * width;
      const std::int64_t rows = std::min(height, batch.rows - row);
      const std::int64_t columns = std::min(width, batch.columns - column);
      const T* source = from + matrix + row * batch.columns + column;
      T* target = to + matrix + column * batch.rows + row;
      Panel<T>::transpose(source, batch.columns, rows, columns,
                          bypassCache ? buffer.data() : target, bypassCache ? stride : batch.rows);
      if (!bypassCache) continue;
      const std::int64_t stretches = down == 1 ? 1 : columns;
      for (std::int64_t i = 0; i < stretches; ++i)
        Panel<T>::streamOut(&buffer[i * stride], rows * columns / stretches,
                            target + i * batch.rows);
    }
    hwy::FlushStream();
  }
}

}  // namespace

void transposeVectors(const Tensor& from, const MatrixBatch& batch, Tensor& to) {
  if (byteSize(from.dtype()) == 2)
    return transposeAll(from.data<std::uint16_t>(), batch, to.data<std::uint16_t>());
  transposeAll(from.data<std::uint32_t>(), batch, to.data<std::uint32_t>());
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace grapnel::cpu {

HWY_EXPORT(transposeVectors);

void transposeMatrices(const Tensor& from, const MatrixBatch& batch, Tensor& to) {
  if (from.size() > 0) HWY_DYNAMIC_DISPATCH(transposeVectors)(from, batch, to);
}

}  // namespace grapnel::cpu
#endif
