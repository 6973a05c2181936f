// What calibrating and judging a narrowed model asks of its float32 tensors.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/tensor.h"

namespace grapnel {

// Over all the tensors that have been added.
struct ChannelRanges {
  // Of the finite elements.
  std::vector<float> lows;
  std::vector<float> highs;
  std::vector<double> sums;
  // For each channel.
  double count = 0;
  bool isFinite = true;

  // With a negative axis, the whole tensor is one channel.
  void add(const Tensor& x, int axis);
  // Both include 0.
  double low() const;
  double high() const;
  double magnitude() const { return std::max(-low(), high()); }
  double magnitude(std::size_t channel) const {
    return std::max({-lows[channel], highs[channel], 0.0F});
  }
  // The median of those of the channels that are not idle.
  double usualMagnitude() const;
};

// Equal bins from −reach to reach, which doubles as larger values come.
struct Histogram {
  static constexpr int kBins = 4096;

  double reach = 0;
  std::vector<double> counts = std::vector<double>(kBins);

  // No finite element of x is farther from 0 than `magnitude`.
  void add(const Tensor& x, double magnitude);
  double centerOf(int bin) const { return ((bin + 0.5) * 2 / kBins - 1) * reach; }
};

// How near some tensors are to what they should be, all together.
struct Closeness {
  double squaredErrors = 0;
  double expectedSquares = 0;
  double expectedFourthPowers = 0;
  double ownSquares = 0;
  double products = 0;
  // Of the rows of class scores, and those in which the best class is the same.
  int rows = 0;
  int agreeingRows = 0;
  // False once two have had different shapes.
  bool isComparable = true;

  void add(const Tensor& got, const Tensor& expected);
  // ‖got − expected‖ / ‖expected‖. Infinite where only one of two elements is finite.
  double error() const;
  // What the error may come to on other data of this kind.
  double errorBound() const;
  double cosine() const;
  // Signal to noise.
  double decibels() const { return -20 * std::log10(error()); }
};

// Each element at the nearest value that int8 has with this scale and zero point.
Tensor roundedToInt8(const Tensor& x, float scale, int zeroPoint);

}  // namespace grapnel
