#include "core/verify/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace grapnel {
namespace {

// In pieces, since doubles of a whole weight would be several times its size.
std::pair<double, double> finiteRangeOf(const Tensor& tensor) {
  constexpr std::int64_t kPiece = 1024;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  double values[kPiece];
  for (std::int64_t first = 0; first < tensor.size(); first += kPiece) {
    const std::int64_t count = std::min(kPiece, tensor.size() - first);
    convert(tensor.data() + first * byteSize(tensor.dtype()), tensor.dtype(), values,
            DType::Float64, count);
    for (const double value : std::span(values, count)) {
      if (!std::isfinite(value)) continue;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  return {least, most};
}

}  // namespace

std::string_view toString(Agreement outcome) {
  if (outcome == Agreement::Same) return "same";
  return outcome == Agreement::Different ? "different" : "unchecked";
}

double toleranceFor(DType dtype) {
  if (dtype == DType::BFloat16) return 1e-1;
  if (dtype == DType::Float16) return 2e-2;
  if (dtype == DType::Float64) return 1e-9;
  return dtype == DType::Float32 ? 2e-4 : 0;
}

Verdict judge(const Tensor& got, const Tensor& expected, double tolerance) {
  if (!isNumeric(got.dtype()) || !isNumeric(expected.dtype()))
    return {.why = "it holds no numbers"};
  const auto [least, most] = finiteRangeOf(expected);
  const double error = got.dtype() == expected.dtype() ? relativeError(got, expected) : HUGE_VAL;
  if (error == 0 && expected.size() > 0 && least > most)
    return {.why = "it is all NaN or infinite"};
  // Large integers that differ may be the same double.
  const bool exact = tolerance == 0 && !isFloating(expected.dtype()) && expected.size() > 0;
  const bool agrees =
      error <= tolerance && (!exact || std::memcmp(got.data(), expected.data(), got.bytes()) == 0);
  constexpr double kMargin = 4;
  return {.outcome = agrees ? Agreement::Same : Agreement::Different,
          .error = error,
          .tolerance = tolerance,
          .nearlyConstant =
              (expected.size() != 1 || most == 0) &&
              most - least <= kMargin * tolerance * std::max(std::abs(least), std::abs(most))};
}

}  // namespace grapnel
