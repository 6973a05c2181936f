#pragma once

#include "kernels/cuda/grid.h"

namespace grapnel::cuda {

// A square goes through shared memory, so that both its reads and its writes are coalesced.
template <class T>
struct Transpose {
  static constexpr int kPhases = 2;
  static constexpr int kSide = 32;
  struct Shared {
    // The extra column keeps a column's elements in different banks.
    T square[kSide][kSide + 1];
  };

  const T* from;
  T* to;
  Index count;
  Index rows;
  Index columns;

  GRAPNEL_HOST_DEVICE Index across() const { return (columns + kSide - 1) / kSide; }
  GRAPNEL_HOST_DEVICE Index down() const { return (rows + kSide - 1) / kSide; }
  GRAPNEL_HOST_DEVICE Index blocks() const { return count * down() * across(); }

  GRAPNEL_HOST_DEVICE void phase(int number, Index block, int thread, Shared& shared) const {
    const Index matrix = block / (down() * across()) * rows * columns;
    const Index top = block / across() % down() * kSide;
    const Index left = block % across() * kSide;
    const int fast = thread % kSide;
    for (int slow = thread / kSide; slow < kSide; slow += kThreads / kSide) {
      if (number == 0 && top + slow < rows && left + fast < columns)
        shared.square[slow][fast] = from[matrix + (top + slow) * columns + left + fast];
      if (number == 1 && left + slow < columns && top + fast < rows)
        to[matrix + (left + slow) * rows + top + fast] = shared.square[fast][slow];
    }
  }
};

}  // namespace grapnel::cuda
