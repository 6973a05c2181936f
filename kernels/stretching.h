// Resizing a tensor along any of its dimensions, each by its own scale.
#pragma once

#include "kernels/tensor.h"

namespace grapnel {

struct Stretching {
  // Where along the input an element of the result lies. The names are ONNX's.
  enum class Coordinates : std::uint8_t {
    Asymmetric,
    AlignCorners,
    HalfPixel,
    PytorchHalfPixel,
    TfHalfPixel
  };
  // How its value follows from its two neighbours. All but Linear take one of them.
  enum class Mode : std::uint8_t {
    Linear,
    Floor,
    Ceil,
    RoundHalfDown,
    RoundHalfUp,
    CeilWhenShrinking
  };

  // One for each dimension. A scale that is not known is 0.
  std::vector<double> scales;
  Coordinates coordinates = Coordinates::Asymmetric;
  Mode mode = Mode::Floor;
};

// For each place along one dimension of the result, the two that it lies between, and the share of
// the second.
struct Samples {
  Dims lower;
  Dims upper;
  std::vector<double> shares;
};
Samples samplesOf(const Stretching& stretching, int axis, std::int64_t from, std::int64_t to);

Tensor stretched(const Tensor& x, const Stretching& stretching, const Dims& result);

}  // namespace grapnel
