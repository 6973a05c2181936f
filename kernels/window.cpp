#include "kernels/window.h"

#include "kernels/error.h"

namespace grapnel {

Dims Window::withBatchAndChannels(Dims spatial, std::int64_t batch, std::int64_t channels) const {
  spatial.insert(layout == Layout::ChannelsFirst ? spatial.begin() : spatial.end(), channels);
  spatial.insert(spatial.begin(), batch);
  return spatial;
}

Dims Window::outputDims(const Dims& input, std::int64_t channels) const {
  Dims dims = input;
  dims[channelAxis()] = channels;
  for (int i = 0; i < dimensions(); ++i) {
    std::int64_t& length = dims[axisOf(i)];
    length = (length + padBefore[i] + padAfter[i] - (size[i] - 1) * dilations[i] + strides[i] - 1) /
             strides[i];
    if (length < 0) fail("its window is larger than the input, of shape {}", toString(input));
  }
  return dims;
}

}  // namespace grapnel
