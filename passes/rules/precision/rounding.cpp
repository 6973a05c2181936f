#include "passes/rules/precision/rounding.h"

#include "kernels/measures.h"

namespace grapnel::precision {
namespace {

// A weight, counted in steps.
struct Tap {
  float exact = 0;
  // What would make up for the errors of other weights.
  float wanted = 0;
  float rounded = 0;

  // It only ever goes to one of the two steps that it lies between.
  float lower() const { return std::max<float>(std::floor(exact), -INT8_MAX); }
  float upper() const { return std::min<float>(std::ceil(exact), INT8_MAX); }
};

// Neighbouring pixels are alike, so a filter's errors should add up to nothing. The taps that were
// nearest to rounding the other way do so.
void roundFilter(std::span<Tap> taps) {
  float excess = 0;
  for (Tap& tap : taps) {
    tap.rounded = 2 * tap.wanted > tap.lower() + tap.upper() ? tap.upper() : tap.lower();
    excess += tap.rounded - tap.wanted;
  }
  for (std::size_t round = 1; round < taps.size() && std::abs(excess) > 0.5; ++round) {
    const float change = excess > 0 ? -1 : 1;
    const auto pull = [&](const Tap& tap) {
      return tap.rounded == (excess > 0 ? tap.lower() : tap.upper())
                 ? -HUGE_VALF
                 : change * (tap.wanted - tap.rounded);
    };
    Tap& tap = *std::ranges::max_element(taps, {}, pull);
    if (std::isinf(pull(tap))) break;
    tap.rounded += change;
    excess += change;
  }
}

// Channels are alike too. It hands the error of each filter on to the filters of the next input
// channels, as far as the samples show that those can make up for it.
class ErrorCarrier {
 public:
  explicit ErrorCarrier(const Layer& layer) : layer_(layer) {}

  // Takes the filters in the order of `Layer::forEachFilter`.
  void round(Dim in, std::span<Tap> taps) {
    if (in == first_ + count_ || in % layer_.inputsOfGroup() == 0) startAt(in, std::ssize(taps));
    const Dim own = in - first_;
    for (Dim tap = 0; tap < std::ssize(taps); ++tap)
      taps[tap].wanted = taps[tap].exact + carried_[tap * count_ + own];
    roundFilter(taps);
    for (Dim tap = 0; tap < std::ssize(taps) && shares_; ++tap) {
      const float error = taps[tap].exact - taps[tap].rounded;
      const float* shares = shares_ + own * count_;
      float* carried = &carried_[tap * count_];
      for (Dim next = own + 1; next < count_; ++next) carried[next] += error * shares[next];
    }
  }

 private:
  void startAt(Dim in, Dim taps) {
    constexpr Dim kBlock = ChannelMoments::kBlock;
    const Dim inputs = layer_.inputsOfGroup();
    first_ = in;
    count_ = std::min(kBlock - in % kBlock, inputs - in % inputs);
    carried_.assign(taps * count_, 0);
    if (!layer_.moments || layer_.moments->channels() != inputs * layer_.groups) return;
    if (!known_.contains(in)) known_[in] = layer_.moments->sharesOfErrors(in, count_);
    shares_ = known_[in].data<float>();
  }

  const Layer& layer_;
  std::map<Dim, Tensor> known_;
  // Of the input channels that are now being rounded together.
  Dim first_ = 0;
  Dim count_ = 0;
  const float* shares_ = nullptr;
  std::vector<float> carried_;
};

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
  const auto* exact = weights.data<float>();
  auto* integers = rounded.integers.data<std::int8_t>();
  auto* reals = rounded.reals.data<float>();
  ErrorCarrier carrier(layer);
  std::vector<Tap> taps;
  layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> places) {
    const float scale = rounded.steps.scales[out];
    taps.resize(places.size());
    for (std::size_t i = 0; i < taps.size(); ++i) taps[i].exact = exact[places[i]] / scale;
    carrier.round(in, taps);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      integers[places[i]] = static_cast<std::int8_t>(taps[i].rounded);
      reals[places[i]] = taps[i].rounded * scale;
    }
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
  if (std::ssize(inputMeans) == layer.inputsOfGroup() * layer.groups)
    layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
      for (const Dim tap : taps)
        bias.at(out) +=
            (weights.data<float>()[tap] - rounded.reals.data<float>()[tap]) * inputMeans[in];
    });
  return Tensor::of(DType::Float32, {layer.channels()}, bias);
}

}  // namespace grapnel::precision
