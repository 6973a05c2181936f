#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/tensor.h"

namespace grapnel {

// In the order of their gravity.
enum class Agreement : std::uint8_t { Same, Unchecked, Different };
std::string_view toString(Agreement outcome);

// How one tensor fares against what it should be.
struct Verdict {
  Agreement outcome = Agreement::Unchecked;
  // As `relativeError` measures it.
  double error = 0;
  double tolerance = 0;
  // Why it is unchecked, or at which unusual sizes alone it differs.
  std::string why;
  // All its elements are about the same, so that agreement says little.
  bool nearlyConstant = false;
};

double toleranceFor(DType dtype);
Verdict judge(const Tensor& got, const Tensor& expected, double tolerance);

}  // namespace grapnel
