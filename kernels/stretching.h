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
    TfHalfPixel,
    HalfPixelSymmetric,
    Cropped
  };
  // How its value follows from its neighbours. All but the first two take one of them.
  enum class Mode : std::uint8_t {
    Linear,
    Cubic,
    Floor,
    Ceil,
    RoundHalfDown,
    RoundHalfUp,
    CeilWhenShrinking
  };

  // ONNX Runtime takes a place that is so near to halfway for a tie.
  static constexpr float kTie = 1e-6F;

  // One for each dimension. A scale that is not known is 0.
  std::vector<double> scales;
  Coordinates coordinates = Coordinates::Asymmetric;
  Mode mode = Mode::Floor;
  double cubicCoefficient = 0;
  bool antialiases = false;
  // Whether neighbours that lie outside are left out, and do not repeat the edge.
  bool excludesOutside = false;
  // For Cropped: the part of each dimension, from 0 to 1, and the value of what lies outside.
  std::vector<std::pair<double, double>> region;
  double outside = 0;

  bool interpolates() const { return mode <= Mode::Cubic; }
  bool spares(int axis) const {
    return axis < std::ssize(scales) && scales[axis] == 1 &&
           (region.empty() || region[axis] == std::pair(0.0, 1.0));
  }
  // Whether the functions below take it.
  bool isPlain() const {
    return mode != Mode::Cubic && !antialiases && coordinates != Coordinates::Cropped;
  }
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
