#include "kernels/cpu/resize.h"

#include <algorithm>
#include <cmath>

#include "kernels/error.h"

namespace grapnel::cpu {
namespace {

// Where one row or column of the result comes from.
struct Tap {
  std::int64_t from[2];
  float weight[2];
};

// In float32, so that positions round as TensorFlow's do.
std::vector<Tap> tapsOf(std::int64_t from, std::int64_t to, Sampling sampling) {
  if (from < 1 || to < 1) fail("an image of no pixels cannot be resized");
  const std::int64_t less = sampling.alignCorners && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - less) / static_cast<float>(to - less);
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
  const Dims& source = (backwards ? y : x).dims();
  const Dims& resized = (backwards ? x : y).dims();
  const int corners = sampling.bilinear ? 4 : 1;
  const std::vector<Tap> rows = tapsOf(source[1], resized[1], sampling);
  const std::vector<Tap> columns = tapsOf(source[2], resized[2], sampling);
#pragma omp parallel for schedule(static) if (!backwards)
  for (std::int64_t line = 0; line < resized[0] * resized[1]; ++line) {
    const Tap& row = rows[line % resized[1]];
    for (std::int64_t column = 0; column < resized[2]; ++column) {
      for (int corner = 0; corner < corners; ++corner) {
        const float weight = row.weight[corner / 2] * columns[column].weight[corner % 2];
        const std::int64_t inSource =
            (line / resized[1] * source[1] + row.from[corner / 2]) * source[2] +
            columns[column].from[corner % 2];
        const std::int64_t inResized = line * resized[2] + column;
        const float* from = x.data<float>() + (backwards ? inResized : inSource) * channels;
        float* to = y.data<float>() + (backwards ? inSource : inResized) * channels;
#pragma omp simd
        for (std::int64_t channel = 0; channel < channels; ++channel)
          to[channel] += weight * from[channel];
      }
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

}  // namespace grapnel::cpu
