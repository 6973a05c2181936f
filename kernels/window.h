#pragma once

#include "kernels/layout.h"

namespace grapnel {

// A window that slides over images. Its lists have one value for each spatial dimension.
struct Window {
  Layout layout = Layout::ChannelsLast;
  Dims size;
  Dims strides;
  Dims dilations;
  Dims padBefore;
  Dims padAfter;

  int dimensions() const { return static_cast<int>(size.size()); }
  // The dimension of an image that an item of the lists is about.
  int axisOf(int item) const { return item + (layout == Layout::ChannelsFirst ? 2 : 1); }
  int channelAxis() const { return grapnel::channelAxis(layout, dimensions() + 2); }
  // A value for each dimension of an image, from those for its spatial ones.
  Dims withBatchAndChannels(Dims spatial, std::int64_t batch, std::int64_t channels) const;
  Dims outputDims(const Dims& input, std::int64_t channels) const;
};

enum class Pooling : std::uint8_t { Max, Average };

}  // namespace grapnel
