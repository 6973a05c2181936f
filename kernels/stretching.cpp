#include "kernels/stretching.h"

#include <algorithm>
#include <cmath>

#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// In float32, as ONNX Runtime computes it.
float sourceOf(Stretching::Coordinates coordinates, float place, float scale, float from,
               float to) {
  using enum Stretching::Coordinates;
  if (coordinates == Asymmetric) return place / scale;
  if (coordinates == AlignCorners) return to > 1 ? place * (from - 1) / (to - 1) : 0;
  if (coordinates == TfHalfPixel) return (place + 0.5F) / scale;
  if (coordinates == HalfPixelSymmetric)
    return static_cast<float>(from / 2 * (1 - to / (scale * from)) + (place + 0.5) / scale - 0.5);
  return coordinates == PytorchHalfPixel && to <= 1 ? 0 : (place + 0.5F) / scale - 0.5F;
}

float rounded(Stretching::Mode mode, float source, float scale) {
  using enum Stretching::Mode;
  if (mode == Linear) return source;
  if (mode == RoundHalfUp || mode == RoundHalfDown) {
    if (std::abs(source - std::floor(source) - 0.5F) > Stretching::kTie) return std::round(source);
    return mode == RoundHalfUp ? std::ceil(source) : std::floor(source);
  }
  return mode == Ceil || (mode == CeilWhenShrinking && scale < 1) ? std::ceil(source)
                                                                  : std::floor(source);
}

}  // namespace

Samples samplesOf(const Stretching& stretching, int axis, std::int64_t from, std::int64_t to) {
  const auto scale = static_cast<float>(stretching.scales[axis]);
  const auto size = static_cast<float>(from);
  if (scale <= 0) fail("it has no elements to stretch");
  Samples samples;
  for (std::int64_t i = 0; i < to; ++i) {
    const float source = sourceOf(stretching.coordinates, static_cast<float>(i), scale, size,
                                  static_cast<float>(to));
    const float place = std::clamp(rounded(stretching.mode, source, scale), 0.0F, size - 1);
    samples.lower.push_back(static_cast<std::int64_t>(place));
    samples.upper.push_back(static_cast<std::int64_t>(std::ceil(place)));
    samples.shares.push_back(place - std::floor(place));
  }
  return samples;
}

Tensor stretched(const Tensor& x, const Stretching& stretching, const Dims& result) {
  const bool interpolates = stretching.mode == Stretching::Mode::Linear;
  if (interpolates && !isFloating(x.dtype())) fail("its kernel interpolates only floats");
  if (Tensor room(x.dtype(), result); room.size() == 0) return room;
  Tensor y = widened(x);
  for (int step = 0; step < x.rank(); ++step) {
    // Single elements are slow to pick, so that is done while they are few.
    const int axis = interpolates ? step : x.rank() - 1 - step;
    if (stretching.scales[axis] == 1) continue;
    const auto [lower, upper, shares] = samplesOf(stretching, axis, x.dims()[axis], result[axis]);
    const Tensor low = take(y, axis, lower);
    y = interpolates
            ? low + (take(y, axis, upper) - low) *
                        along(Tensor::of(y.dtype(), {result[axis]}, shares), axis, x.rank())
            : low;
  }
  return y;
}

}  // namespace grapnel
