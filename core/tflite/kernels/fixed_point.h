#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace grapnel::tflite {

// A positive factor as LiteRT's integer kernels hold it: 31 binary places, times a power of two.
class Multiplier {
 public:
  explicit Multiplier(double factor)
      : fraction_(std::llround(std::ldexp(std::frexp(factor, &exponent_), kPlaces))) {
    if (fraction_ == std::int64_t{1} << kPlaces) {
      fraction_ /= 2;
      ++exponent_;
    }
    if (exponent_ < -kPlaces) fraction_ = 0;
    exponent_ = std::clamp(exponent_, -kPlaces, kPlaces - 1);
  }

  // The fraction is cut off, as in LiteRT's mean.
  Multiplier dividedBy(std::int64_t count) const {
    const int places =
        std::min({std::ilogb(static_cast<double>(count)), kPlaces + exponent_, kPlaces});
    Multiplier quotient = *this;
    quotient.fraction_ = (fraction_ << places) / count;
    quotient.exponent_ -= places;
    return quotient;
  }

  // The product is rounded, and then its quotient by the power of two: half away from zero.
  std::int64_t roundingTwice(std::int64_t x) const {
    const std::int64_t product = high(x);
    return product < 0 ? -shifted(-product, -exponent_) : shifted(product, -exponent_);
  }

  // As its matrix products do: both times half up.
  std::int64_t roundingUp(std::int64_t x) const { return shifted(high(x), -exponent_); }

 private:
  static constexpr int kPlaces = 31;

  static std::int64_t shifted(std::int64_t x, int places) {
    return places <= 0 ? x : (x + (std::int64_t{1} << (places - 1))) >> places;
  }

  std::int64_t high(std::int64_t x) const {
    const auto within = [](std::int64_t value) {
      return std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
    };
    return shifted(within(within(x) * (std::int64_t{1} << std::max(exponent_, 0))) * fraction_,
                   kPlaces);
  }

  int exponent_ = 0;
  std::int64_t fraction_;
};

}  // namespace grapnel::tflite
