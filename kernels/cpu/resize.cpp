#include "kernels/cpu/resize.h"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/tuning.h"
#include "kernels/error.h"
#include "kernels/reference/arrays.h"
#include "kernels/reference/switch.h"

namespace grapnel::cpu {
namespace {

// Where one row or column of the result comes from.
struct Tap {
  std::int64_t from[2];
  float weight[2];
};

// In float32, so that positions round as TensorFlow's do.
float scaleOf(std::int64_t from, std::int64_t to, bool alignCorners) {
  if (from < 1 || to < 1) fail("an image of no pixels cannot be resized");
  const std::int64_t less = alignCorners && to > 1 ? 1 : 0;
  return static_cast<float>(from - less) / static_cast<float>(to - less);
}

std::vector<Tap> tapsOf(std::int64_t from, std::int64_t to, Sampling sampling) {
  const float scale = scaleOf(from, to, sampling.alignCorners);
  const float half = sampling.halfPixelCenters ? 0.5F : 0;
  const auto inside = [from](float position) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, from - 1);
  };
  std::vector<Tap> taps(to);
  for (std::int64_t i = 0; i < to; ++i) {
    const float position = (static_cast<float>(i) + half) * scale - (sampling.bilinear ? half : 0);
    const float share = position - std::floor(position);
    taps[i] =
        sampling.bilinear
            ? Tap{{inside(std::floor(position)), inside(std::ceil(position))}, {1 - share, share}}
            : Tap{{inside(sampling.alignCorners ? std::round(position) : position), 0}, {1, 0}};
  }
  return taps;
}

// A gradient carries values along the same taps, the other way.
Tensor carry(const Tensor& given, std::int64_t height, std::int64_t width, Sampling sampling,
             bool backwards) {
  if (given.rank() != 4) fail("images have 4 dimensions, not {}", given.rank());
  const Tensor x = given.cast(DType::Float32);
  const std::int64_t channels = x.dims()[3];
  Tensor y = Tensor::filled(DType::Float32, {x.dims()[0], height, width, channels}, 0);
  if (y.size() == 0) return y;
  Dims source = x.dims();
  Dims resized = y.dims();
  if (backwards) std::swap(source, resized);
  const int corners = sampling.bilinear ? 4 : 1;
  const std::vector<Tap> rows = tapsOf(source[1], resized[1], sampling);
  const std::vector<Tap> columns = tapsOf(source[2], resized[2], sampling);
  if (ReferenceKernels::inUse())
    return (backwards ? reference::resizeGradient : reference::resize)(x, height, width, sampling);
#pragma omp parallel for schedule(static) if (!backwards && y.size() > tuning.resultsPerThread)
  for (std::int64_t line = 0; line < resized[0] * resized[1]; ++line) {
    const Tap& row = rows[line % resized[1]];
    for (std::int64_t column = 0; column < resized[2]; ++column) {
      for (int corner = 0; corner < corners; ++corner) {
        const float weight = row.weight[corner / 2] * columns[column].weight[corner % 2];
        const std::int64_t inSource =
            (line / resized[1] * source[1] + row.from[corner / 2]) * source[2] +
            columns[column].from[corner % 2];
        const std::int64_t inResized = line * resized[2] + column;
        const auto ends =
            backwards ? std::pair(inResized, inSource) : std::pair(inSource, inResized);
        const float* from = x.data<float>() + ends.first * channels;
        float* to = y.data<float>() + ends.second * channels;
#pragma omp simd
        for (std::int64_t channel = 0; channel < channels; ++channel)
          to[channel] += weight * from[channel];
      }
    }
  }
  return y;
}

// Of outer × size × inner, along the middle. What lies past the end counts as the last pixel.
Tensor averageAlong(const Tensor& x, int axis, std::int64_t to, bool alignCorners) {
  const std::int64_t from = x.dims()[axis];
  const float scale = scaleOf(from, to, alignCorners);
  Dims dims = x.dims();
  dims[axis] = to;
  Tensor y = Tensor::filled(DType::Float32, dims, 0);
  const std::int64_t inner = stridesOf(dims)[axis];
  for (std::int64_t line = 0; line * inner < y.size(); ++line) {
    const float start = static_cast<float>(line % to) * scale;
    const float end = static_cast<float>(line % to + 1) * scale;
    for (auto pixel = static_cast<std::int64_t>(start); static_cast<float>(pixel) < end; ++pixel) {
      const float share = (std::min(end, static_cast<float>(pixel + 1)) -
                           std::max(start, static_cast<float>(pixel))) /
                          scale;
      const float* source =
          x.data<float>() + (line / to * from + std::min(pixel, from - 1)) * inner;
      for (std::int64_t i = 0; i < inner; ++i)
        y.data<float>()[line * inner + i] += share * source[i];
    }
  }
  return y;
}

}  // namespace

Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width, Sampling sampling) {
  return carry(images, height, width, sampling, false);
}

Tensor resizeGradient(const Tensor& dy, std::int64_t height, std::int64_t width,
                      Sampling sampling) {
  return carry(dy, height, width, sampling, true);
}

Tensor resizeByArea(const Tensor& images, std::int64_t height, std::int64_t width,
                    bool alignCorners) {
  if (images.rank() != 4) fail("images have 4 dimensions, not {}", images.rank());
  return averageAlong(averageAlong(images.cast(DType::Float32), 1, height, alignCorners), 2, width,
                      alignCorners);
}

}  // namespace grapnel::cpu
