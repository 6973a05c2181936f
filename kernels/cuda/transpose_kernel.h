#pragma once

#include <algorithm>
#include <bit>

#include "kernels/cuda/grid.h"

namespace grapnel::cuda {

// A tile goes through shared memory, so that both its reads and its writes are coalesced. It is a
// square, or longer and thinner where the matrix is thin.
template <class T>
struct Transpose {
  static constexpr int kPhases = 2;
  static constexpr int kAreaBits = 10;
  static constexpr int kArea = 1 << kAreaBits;
  struct Shared {
    // An extra element after each row keeps a column's elements in different banks.
    T tile[kArea + kArea / 2];
  };

  const T* from;
  T* to;
  Index count;
  Index rows;
  Index columns;
  // The tile's sides, as powers of two.
  int widthBits = columns <= rows ? bitsFor(columns) : kAreaBits - bitsFor(rows);
  int heightBits = kAreaBits - widthBits;
  int across = static_cast<int>(((columns - 1) >> widthBits) + 1);
  int down = static_cast<int>(((rows - 1) >> heightBits) + 1);

  static int bitsFor(Index thinSide) {
    return std::clamp<int>(std::bit_width<std::uint64_t>(thinSide - 1), 1, kAreaBits / 2);
  }

  Index blocks() const { return count * down * across; }

  GRAPNEL_HOST_DEVICE void phase(int number, int block, int thread, Shared& shared) const {
    const Index matrix = block / (down * across) * rows * columns;
    const Index top = Index{block / across % down} << heightBits;
    const Index left = Index{block % across} << widthBits;
    const int width = 1 << widthBits;
    GRAPNEL_UNROLL
    for (int round = 0; round < kArea / kThreads; ++round) {
      const int item = round * kThreads + thread;
      const int row = number == 0 ? item >> widthBits : item & ((1 << heightBits) - 1);
      const int column = number == 0 ? item & (width - 1) : item >> heightBits;
      if (top + row >= rows || left + column >= columns) continue;
      T& held = shared.tile[row * (width + 1) + column];
      if (number == 0) held = from[matrix + (top + row) * columns + left + column];
      if (number == 1) to[matrix + (left + column) * rows + top + row] = held;
    }
  }
};

}  // namespace grapnel::cuda
