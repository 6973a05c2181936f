#include "core/verify/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace grapnel {
namespace {

std::pair<double, double> finiteRangeOf(const Tensor& tensor) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  DoublesOf pieces(tensor);
  for (auto piece = pieces.next(); !piece.empty(); piece = pieces.next()) {
    for (const double value : piece) {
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
