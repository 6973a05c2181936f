#pragma once

// Each GPU kernel is a struct whose `phase` is what one thread does between two barriers, so that
// the same code also runs on the host, thread by thread, where tests hold it to the reference.

#include <cstdint>

#include "kernels/channel_math.h"

#ifdef __CUDA_ARCH__
#define GRAPNEL_UNROLL _Pragma("unroll")
#else
#define GRAPNEL_UNROLL
#endif

namespace grapnel::cuda {

using Index = std::int64_t;

constexpr int kThreads = 256;

// How threads share the data. A column is what one thread stays with: one channel where each has a
// plane of whole packs, and else one pack of a row. A block is `width` columns by some rows, and
// `splits` blocks share the rows of those columns. It counts in 32 bits, which a GPU does best.
struct Grid {
  bool planar;
  int channels;
  // Neighbours in a row that belong to one channel: a row may be a whole image of small planes.
  int spread;
  int columns;
  std::uint32_t images;
  std::uint32_t packsPerImage;
  int width;
  int splits;

  GRAPNEL_HOST_DEVICE int height() const { return kThreads / width; }
  GRAPNEL_HOST_DEVICE int strips() const { return (columns + width - 1) / width; }
  GRAPNEL_HOST_DEVICE int blocks() const { return strips() * splits; }
  // Each split has this many partial results.
  GRAPNEL_HOST_DEVICE Index slots() const { return Index{channels} * spread; }
};

// Where one thread is on its way through its column. It advances by addition, modulo 2³².
class Cursor {
 public:
  using Offset = std::uint32_t;

  GRAPNEL_HOST_DEVICE Cursor(const Grid& grid, int block, int thread, bool backwards = false)
      : grid_(grid),
        column_(block % grid.strips() * grid.width + thread % grid.width),
        split_(block / grid.strips()) {
    const Offset packs = grid.packsPerImage;
    const Offset rows = grid.images * packs;
    const Offset row = split_ * grid.height() + thread / grid.width;
    const Offset step = grid.splits * grid.height();
    const Offset image = backwards ? grid.images - 1 - row / packs : row / packs;
    const Offset toNextImage = (backwards ? -grid.columns : grid.columns) * packs;
    left_ = hasColumn() && row < rows ? static_cast<int>((rows - 1 - row) / step + 1) : 0;
    pack_ = row % packs;
    packStep_ = step % packs;
    offset_ = (image * grid.columns + column_) * packs + pack_;
    offsetStep_ = step / packs * toNextImage + packStep_;
    carry_ = toNextImage - packs;
  }

  GRAPNEL_HOST_DEVICE bool hasColumn() const { return column_ < grid_.columns; }
  GRAPNEL_HOST_DEVICE int split() const { return split_; }
  GRAPNEL_HOST_DEVICE int slot(int lane, int lanes) const {
    return grid_.planar ? column_ : column_ * lanes + lane;
  }
  GRAPNEL_HOST_DEVICE int channel(int lane, int lanes) const {
    return grid_.spread == 1 ? slot(lane, lanes) : slot(lane, lanes) / grid_.spread;
  }
  // Packs that are still to be taken.
  GRAPNEL_HOST_DEVICE int left() const { return left_; }

  // The next pack's index. Past the end it repeats the last, so that a load needs no condition.
  GRAPNEL_HOST_DEVICE Offset take() {
    const Offset taken = offset_;
    pack_ += packStep_;
    const bool carries = pack_ >= grid_.packsPerImage;
    pack_ -= carries ? grid_.packsPerImage : 0;
    if (--left_ > 0) offset_ += offsetStep_ + (carries ? carry_ : 0);
    return taken;
  }

 private:
  Grid grid_;
  int column_;
  int split_;
  int left_;
  Offset pack_;
  Offset packStep_;
  Offset offset_;
  Offset offsetStep_;
  Offset carry_;
};

}  // namespace grapnel::cuda
