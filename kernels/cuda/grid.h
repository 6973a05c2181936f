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

// How threads share the data. A column is what one thread stays with: a pack of neighbouring
// channels where they alternate, or one channel where each has its own plane. A block is `width`
// columns by some rows, and `splits` blocks share the rows of those columns.
struct Grid {
  bool planar;
  Index channels;
  Index columns;
  Index images;
  Index packsPerImage;
  int width;
  int splits;

  GRAPNEL_HOST_DEVICE int height() const { return kThreads / width; }
  GRAPNEL_HOST_DEVICE Index strips() const { return (columns + width - 1) / width; }
  GRAPNEL_HOST_DEVICE Index blocks() const { return strips() * splits; }
};

// Where one thread is on its way through its column. It advances by addition: division is slow.
class Cursor {
 public:
  GRAPNEL_HOST_DEVICE Cursor(const Grid& grid, Index block, int thread)
      : grid_(grid),
        column_(block % grid.strips() * grid.width + thread % grid.width),
        split_(block / grid.strips()) {
    const Index row = split_ * grid.height() + thread / grid.width;
    const Index step = Index{grid.splits} * grid.height();
    image_ = hasColumn() ? row / grid.packsPerImage : grid.images;
    pack_ = row % grid.packsPerImage;
    imageStep_ = step / grid.packsPerImage;
    packStep_ = step % grid.packsPerImage;
  }

  GRAPNEL_HOST_DEVICE bool hasColumn() const { return column_ < grid_.columns; }
  GRAPNEL_HOST_DEVICE Index split() const { return split_; }
  GRAPNEL_HOST_DEVICE Index channel(int lane, int lanes) const {
    return grid_.planar ? column_ : column_ * lanes + lane;
  }
  GRAPNEL_HOST_DEVICE bool done() const { return image_ >= grid_.images; }

  // The next pack's index, or -1 at the end.
  GRAPNEL_HOST_DEVICE Index take(bool backwards) {
    if (done()) return -1;
    const Index image = backwards ? grid_.images - 1 - image_ : image_;
    const Index index = (image * grid_.columns + column_) * grid_.packsPerImage + pack_;
    pack_ += packStep_;
    image_ += imageStep_ + (pack_ >= grid_.packsPerImage ? 1 : 0);
    if (pack_ >= grid_.packsPerImage) pack_ -= grid_.packsPerImage;
    return index;
  }

 private:
  Grid grid_;
  Index column_;
  Index split_;
  Index image_;
  Index pack_;
  Index imageStep_;
  Index packStep_;
};

}  // namespace grapnel::cuda
