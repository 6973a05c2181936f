#include "kernels/quantized.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/cpu/tuning.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr float kOutputRange = 1 << 20;
constexpr std::int64_t kOne = 1 << 11;
constexpr int kLevels = 256;

// The real number for each quint8. The minimum is moved onto the grid, so that zero is exact.
std::array<float, kLevels> levelsOf(const char* name, const Quantized& operand) {
  if (operand.values.dtype() != DType::QUInt8)
    fail("{} is {}, not quint8", name, toString(operand.values.dtype()));
  const double step = (static_cast<double>(operand.max) - operand.min) / (kLevels - 1);
  const double lowest = step == 0 ? operand.min : std::round(operand.min / step) * step;
  std::array<float, kLevels> levels{};
  for (int level = 0; level < kLevels; ++level)
    levels[level] = static_cast<float>(lowest + level * step);
  return levels;
}

std::vector<float> realVector(const char* name, const Quantized& operand, std::int64_t channels) {
  if (operand.values.dims() != Dims{channels})
    fail("{} has the shape {}, but t has {} channels", name, toString(operand.values.dims()),
         channels);
  const auto levels = levelsOf(name, operand);
  std::vector<float> values(channels);
  for (std::int64_t c = 0; c < channels; ++c)
    values[c] = levels[operand.values.data<std::uint8_t>()[c]];
  return values;
}

std::int32_t toFixedPoint(float value) {
  const double scaled = std::round(static_cast<double>(value) * kOne);
  std::int32_t fixed = 0;
  convert(&scaled, DType::Float64, &fixed, DType::Int32, 1);
  return fixed;
}

}  // namespace

Quantized run(const QuantizedBatchNorm& problem) {
  const Tensor& x = problem.x.values;
  if (x.rank() != 4) fail("t has the shape {}, but needs 4 dimensions", toString(x.dims()));
  const std::int64_t channels = x.dims().back();
  const auto mean = realVector("m", problem.mean, channels);
  const auto variance = realVector("v", problem.variance, channels);
  const auto offset = realVector("beta", problem.offset, channels);
  const auto scale = realVector("gamma", problem.scale, channels);

  std::vector<std::int64_t> slopes(channels);
  std::vector<std::int64_t> shifts(channels);
  for (std::int64_t c = 0; c < channels; ++c) {
    const float slope = (problem.scales ? scale[c] : 1) / std::sqrt(variance[c] + problem.epsilon);
    slopes[c] = toFixedPoint(slope);
    shifts[c] = toFixedPoint(offset[c] - mean[c] * slope);
  }
  std::array<std::int64_t, kLevels> inputs{};
  std::ranges::transform(levelsOf("t", problem.x), inputs.begin(), toFixedPoint);

  Tensor y(DType::QInt32, x.dims());
  using Limits = std::numeric_limits<std::int32_t>;
#pragma omp parallel for schedule(static) if (x.size() > cpu::tuning.resultsPerThread)
  for (std::int64_t row = 0; row < x.size(); row += std::max<std::int64_t>(channels, 1)) {
    for (std::int64_t c = 0; c < channels; ++c) {
      const std::int64_t value =
          inputs[x.data<std::uint8_t>()[row + c]] * slopes[c] / kOne + shifts[c];
      y.data<std::int32_t>()[row + c] =
          static_cast<std::int32_t>(std::clamp<std::int64_t>(value, Limits::min(), Limits::max()));
    }
  }
  return {y, -kOutputRange, kOutputRange};
}

}  // namespace grapnel
