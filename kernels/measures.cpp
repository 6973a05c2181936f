#include "kernels/measures.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace grapnel {
namespace {

constexpr std::int64_t kWorthThreads = 1 << 15;

bool holdsClassScores(const Tensor& x) {
  return x.size() > 1 &&
         (x.rank() == 2 || (x.rank() > 0 && x.size() == std::ranges::max(x.dims())));
}

}  // namespace

namespace {

// Both give 1 if a value is not finite, and count that as 0.
int addToEach(const float* values, std::int64_t length, float* least, float* most, double* totals) {
  int others = 0;
#pragma omp simd reduction(| : others)
  for (std::int64_t i = 0; i < length; ++i) {
    const bool counts = std::abs(values[i]) <= FLT_MAX;
    const float value = counts ? values[i] : 0;
    others |= counts ? 0 : 1;
    least[i] = value < least[i] ? value : least[i];
    most[i] = value > most[i] ? value : most[i];
    totals[i] += value;
  }
  return others;
}

int addToOne(const float* values, std::int64_t length, float& least, float& most, double& total) {
  int others = 0;
  float low = least;
  float high = most;
  float sum = 0;
#pragma omp simd reduction(| : others) reduction(min : low) reduction(max : high) reduction(+ : sum)
  for (std::int64_t i = 0; i < length; ++i) {
    const bool counts = std::abs(values[i]) <= FLT_MAX;
    const float value = counts ? values[i] : 0;
    others |= counts ? 0 : 1;
    low = value < low ? value : low;
    high = value > high ? value : high;
    sum += value;
  }
  least = low;
  most = high;
  total += sum;
  return others;
}

}  // namespace

void ChannelRanges::add(const Tensor& x, int axis) {
  const std::int64_t channels = axis < 0 ? 1 : x.dims().at(axis);
  if (std::ssize(lows) != channels)
    *this = {std::vector(channels, FLT_MAX), std::vector(channels, -FLT_MAX),
             std::vector<double>(channels)};
  if (x.size() == 0) return;
  const std::int64_t inner =
      std::reduce(x.dims().begin() + axis + 1, x.dims().end(), std::int64_t{1}, std::multiplies());
  // With the channels last, a row has one element of each.
  const bool isLast = inner == 1;
  const std::int64_t length = isLast ? channels : inner;
  int others = 0;
  for (std::int64_t row = 0; row < x.size() / length; ++row) {
    const float* values = x.data<float>() + row * length;
    const std::int64_t at = row % channels;
    others |= isLast ? addToEach(values, length, lows.data(), highs.data(), sums.data())
                     : addToOne(values, length, lows[at], highs[at], sums[at]);
  }
  count += static_cast<double>(x.size()) / static_cast<double>(channels);
  isFinite = isFinite && others == 0;
}

double ChannelRanges::low() const {
  return lows.empty() ? 0 : std::min(std::ranges::min(lows), 0.0F);
}

double ChannelRanges::high() const {
  return highs.empty() ? 0 : std::max(std::ranges::max(highs), 0.0F);
}

double ChannelRanges::usualMagnitude() const {
  std::vector<double> reaches;
  for (std::size_t channel = 0; channel < lows.size(); ++channel)
    if (magnitude(channel) > 0) reaches.push_back(magnitude(channel));
  std::ranges::sort(reaches);
  return reaches.empty() ? 0 : reaches[reaches.size() / 2];
}

void Histogram::add(const Tensor& x, double magnitude) {
  if (reach == 0) reach = std::max(magnitude * 1.01, 1e-20);
  for (; reach <= magnitude; reach *= 2) {
    std::vector<double> coarser(kBins);
    for (int bin = 0; bin < kBins; ++bin) coarser[kBins / 4 + bin / 2] += counts[bin];
    counts = std::move(coarser);
  }
  // Neighbours often fall into one bin, and would wait for each other there.
  constexpr int kCopies = 4;
  std::vector<std::uint32_t> tallies(std::size_t{kBins} * kCopies);
  const auto factor = static_cast<float>(kBins / 2.0 / reach);
  const auto* values = x.data<float>();
  for (std::int64_t i = 0; i < x.size(); ++i)
    if (const float place = values[i] * factor + kBins / 2.0F; place >= 0 && place < kBins)
      ++tallies[static_cast<std::size_t>(place) * kCopies + (i & (kCopies - 1))];
  for (std::size_t i = 0; i < tallies.size(); ++i) counts[i / kCopies] += tallies[i];
}

void Closeness::add(const Tensor& got, const Tensor& expected) {
  if (got.dims() != expected.dims()) {
    isComparable = false;
    return;
  }
  const Tensor ownFloats = got.cast(DType::Float32);
  const Tensor wantedFloats = expected.cast(DType::Float32);
  const auto* own = ownFloats.data<float>();
  const auto* wanted = wantedFloats.data<float>();
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const double a = own[i];
    const double b = wanted[i];
    if (std::isfinite(a + b)) {
      squaredErrors += (a - b) * (a - b);
      expectedSquares += b * b;
      expectedFourthPowers += b * b * b * b;
      ownSquares += a * a;
      products += a * b;
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      squaredErrors = HUGE_VAL;
    }
  }
  if (!holdsClassScores(got)) return;
  const std::int64_t classes = got.rank() == 2 && got.dims()[1] > 1 ? got.dims()[1] : got.size();
  for (std::int64_t first = 0; first < got.size(); first += classes, ++rows)
    if (std::max_element(own + first, own + first + classes) - own ==
        std::max_element(wanted + first, wanted + first + classes) - wanted)
      ++agreeingRows;
}

double Closeness::error() const {
  if (!isComparable) return HUGE_VAL;
  return squaredErrors == 0 ? 0 : std::sqrt(squaredErrors / expectedSquares);
}

// Where a few large values carry a tensor, as with a detector's scores, their errors may be small
// by luck. The margin is about three standard errors of a root mean square of that many values.
double Closeness::errorBound() const {
  if (expectedSquares == 0) return error();
  const double effectiveCount = expectedSquares * expectedSquares / expectedFourthPowers;
  return error() * (1 + 2 / std::sqrt(effectiveCount));
}

double Closeness::cosine() const {
  if (error() == 0) return 1;
  return std::isinf(error()) || ownSquares == 0
             ? 0
             : products / std::sqrt(ownSquares * expectedSquares);
}

Tensor roundedToInt8(const Tensor& x, float scale, int zeroPoint) {
  // A float of this size has no places left after its point.
  constexpr float kRounder = 0x1.8p23F;
  Tensor y(DType::Float32, x.dims());
  const auto* from = x.data<float>();
  auto* to = y.data<float>();
  const auto low = static_cast<float>(INT8_MIN - zeroPoint);
  const auto high = static_cast<float>(INT8_MAX - zeroPoint);
  const std::int64_t count = x.size();
#pragma omp parallel for simd if (parallel : count > kWorthThreads)
  for (std::int64_t i = 0; i < count; ++i) {
    const float steps = from[i] / scale;
    const float above = steps > low ? steps : low;
    to[i] = (((above < high ? above : high) + kRounder) - kRounder) * scale;
  }
  return y;
}

}  // namespace grapnel
