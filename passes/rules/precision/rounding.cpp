#include "passes/rules/precision/rounding.h"

#include "kernels/measures.h"

namespace grapnel::precision {
namespace {

// Neighbouring pixels are alike, so a filter's errors should add up to nothing. The taps that were
// nearest to rounding the other way do so.
void roundFilter(std::span<const Dim> taps, const float* weights, double scale,
                 std::int8_t* integers) {
  double excess = 0;
  for (const Dim tap : taps) {
    integers[tap] =
        static_cast<std::int8_t>(std::clamp(std::nearbyint(weights[tap] / scale), -127.0, 127.0));
    excess += integers[tap] - weights[tap] / scale;
  }
  for (std::size_t round = 1; round < taps.size() && std::abs(excess) > 0.5; ++round) {
    const int change = excess > 0 ? -1 : 1;
    const Dim tap = std::ranges::max(taps, {}, [&](Dim each) {
      return std::abs(integers[each] + change) > INT8_MAX
                 ? -HUGE_VAL
                 : change * (weights[each] / scale - integers[each]);
    });
    if (std::abs(integers[tap] + change) > INT8_MAX) break;
    integers[tap] = static_cast<std::int8_t>(integers[tap] + change);
    excess += change;
  }
}

}  // namespace

RoundedWeights roundWeights(const Layer& layer, const std::vector<double>& finest) {
  const Tensor weights = layer.weights->dense();
  ChannelRanges ranges;
  ranges.add(weights, layer.outAxis);
  RoundedWeights rounded{Tensor(DType::Int8, weights.dims()),
                         {.zeroPoints = Dims(layer.channels()), .axis = layer.outAxis},
                         Tensor(DType::Float32, weights.dims())};
  // Engines take no scale that is nearly 0.
  const double least = std::max(ranges.magnitude() * 0x1p-20, 1e-12);
  for (std::size_t channel = 0; channel < ranges.lows.size(); ++channel)
    rounded.steps.scales.push_back(static_cast<float>(std::max(
        {ranges.magnitude(channel) / INT8_MAX, least, finest.empty() ? 0 : finest[channel]})));
  auto* integers = rounded.integers.data<std::int8_t>();
  layer.forEachFilter([&](Dim out, Dim, std::span<const Dim> taps) {
    const float scale = rounded.steps.scales[out];
    roundFilter(taps, weights.data<float>(), scale, integers);
    for (const Dim tap : taps)
      rounded.reals.data<float>()[tap] = static_cast<float>(integers[tap]) * scale;
  });
  return rounded;
}

std::vector<double> finestForPairs(const Layer& layer) {
  // Rounding may add a step to each.
  constexpr int kMostInPair = INT16_MAX / UINT8_MAX - 2;
  std::vector<double> finest(layer.channels());
  const Tensor weights = layer.weights->dense();
  const Dim terms = layer.weights->shape.elements() / layer.channels();
  // A channel's sum runs over the inputs of one tap, and then over those of the next.
  std::vector<float> ordered(layer.weights->shape.elements());
  bool isDepthwise = false;
  layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
    const Dim inputs = terms / std::ssize(taps);
    isDepthwise = inputs == 1 && layer.groups == layer.channels() && layer.groups > 1;
    for (Dim tap = 0; tap < std::ssize(taps); ++tap)
      ordered[out * terms + tap * inputs + in % inputs] = weights.data<float>()[taps[tap]];
  });
  for (Dim out = 0; out < layer.channels() && !isDepthwise; ++out)
    for (Dim term = out * terms + 1; term < (out + 1) * terms; ++term)
      finest[out] =
          std::max<double>(finest[out], std::abs(ordered[term - 1] + ordered[term]) / kMostInPair);
  return finest;
}

Tensor correctedBias(const Layer& layer, const RoundedWeights& rounded,
                     std::span<const double> inputMeans) {
  std::vector<double> bias = layer.bias.value_or(Tensor()).toDoubles();
  const Tensor weights = layer.weights->dense();
  if (std::ssize(inputMeans) == layer.weights->shape[layer.inAxis] * layer.groups)
    layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
      for (const Dim tap : taps)
        bias.at(out) +=
            (weights.data<float>()[tap] - rounded.reals.data<float>()[tap]) * inputMeans[in];
    });
  return Tensor::of(DType::Float32, {layer.channels()}, bias);
}

}  // namespace grapnel::precision
