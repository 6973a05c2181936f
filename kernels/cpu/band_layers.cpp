#include "kernels/cpu/band_layers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/bands.h"
#include "kernels/transpose.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/band_layers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "kernels/cpu/elements-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums fill three quarters of the registers.
constexpr int kTileOutputs = 6;
constexpr int kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;

// The copies go front to back, so each may write up to a vector past its end.
HWY_INLINE float* fillAhead(Floats filler, std::int64_t count, float* to) {
  for (std::int64_t i = 0; i < count; i += kLanes) store(filler, to + i);
  return to + count;
}

HWY_INLINE Floats loadUpTo(std::int64_t count, const float* from) {
  return count >= kLanes ? load(from) : Partial{std::max<std::int64_t>(count, 0)}.read(from);
}

HWY_INLINE float* copyAhead(const float* from, std::int64_t stride, std::int64_t count, float* to) {
  if (stride == 1) {
    for (std::int64_t i = 0; i < count; i += kLanes) store(loadUpTo(count - i, from + i), to + i);
#if HWY_TARGET != HWY_SCALAR
  } else if (stride == 2) {
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const std::int64_t left = 2 * (count - i) - 1;
      store(hn::ConcatEven(kFloats, loadUpTo(left - kLanes, from + 2 * i + kLanes),
                           loadUpTo(left, from + 2 * i)),
            to + i);
    }
#endif
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  }
  return to + count;
}

HWY_INLINE float* copyPhase(const Bands& bands, const float* plane, const Stretch rows,
                            const Stretch columns, Floats filler, float* to) {
  const std::int64_t rowStride = bands.down.stride * bands.across.size;
  const std::int64_t stride = bands.across.stride;
  const float* first = plane + rows.first * bands.across.size + columns.first;
  to = fillAhead(filler, rows.before * bands.pitch, to);
  if (bands.pitch == 1 && columns.within == 1) {
    to = copyAhead(first, rowStride, rows.within, to);
  } else {
    for (std::int64_t row = 0; row < rows.within; ++row) {
      to = fillAhead(filler, columns.before, to);
      to = copyAhead(first + row * rowStride, stride, columns.within, to);
      to = fillAhead(filler, columns.after, to);
    }
  }
  return fillAhead(filler, rows.after * bands.pitch, to);
}

void copyBand(const Bands& bands, std::int64_t band, const float* planes, std::int64_t inputs,
              float padding, float* copy) {
  const Floats filler = hn::Set(kFloats, padding);
  const BandAxis& down = bands.down;
  std::vector<Stretch> phases;
  phases.reserve(down.starts.size());
  for (const std::int64_t start : down.starts)
    phases.emplace_back(down.size, start + band * bands.rows * down.stride, down.stride,
                        bands.rows + down.reach());
  for (std::int64_t input = 0; input < inputs; ++input) {
    float* to = copy + input * bands.channelSize;
    for (const Stretch& rows : phases)
      for (const Stretch& columns : bands.columns)
        to = copyPhase(bands, planes + input * down.size * bands.across.size, rows, columns, filler,
                       to);
    // The idle lanes of the last vector would be slow on whatever tiny numbers lay there.
    store(filler, to);
  }
}

HWY_INLINE void land(Floats results, const Landing& landing, float* to) {
  if (landing.count == kLanes) return store(results, to + landing.at);
  Partial{landing.count}.write(hn::Compress(results, hn::LoadMaskBits(kFloats, landing.lanes)),
                               to + landing.at);
}

// A few outputs of one band.
struct Strip {
  const float* copy;
  std::span<const std::int64_t> offsets;
  std::span<const Landing> landings;
  // For each output, a weight for each offset. Null in a pool.
  const float* weights;
  const float* bias;
  Interval limits;
  float* results;
  std::int64_t planeSize;
};

template <int kOutputs, int kVectors>
HWY_INLINE void landAll(const Strip& strip, std::int64_t first,
                        Floats (&sums)[kOutputs][kVectors]) {
  if (!strip.limits.isNone()) {
    const Floats low = hn::Set(kFloats, static_cast<float>(strip.limits.low));
    const Floats high = hn::Set(kFloats, static_cast<float>(strip.limits.high));
#pragma GCC unroll 24
    for (int i = 0; i < kOutputs * kVectors; ++i) {
      Floats& sum = sums[i / kVectors][i % kVectors];
      sum = hn::IfThenElse(hn::Lt(sum, low), low, hn::IfThenElse(hn::Gt(sum, high), high, sum));
    }
  }
  float* const results = strip.results;
  const std::int64_t planeSize = strip.planeSize;
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Landing landing = strip.landings[first + v];
#pragma GCC unroll 6
    for (int output = 0; output < kOutputs; ++output)
      land(sums[output][v], landing, results + output * planeSize);
  }
}

template <int kOutputs, int kVectors>
HWY_INLINE void convolveTile(const Strip& strip, std::int64_t first) {
  Floats sums[kOutputs][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kOutputs * kVectors; ++i)
    sums[i / kVectors][i % kVectors] = hn::Set(kFloats, strip.bias[i / kVectors]);
  const float* copy = strip.copy + first * kLanes;
  const std::int64_t length = std::ssize(strip.offsets);
  const float* weights = strip.weights;
  for (const std::int64_t offset : strip.offsets) {
    Floats pixels[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) pixels[v] = load(copy + offset + v * kLanes);
#pragma GCC unroll 6
    for (int output = 0; output < kOutputs; ++output) {
      const Floats weight = hn::Set(kFloats, weights[output * length]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[output][v] = hn::MulAdd(weight, pixels[v], sums[output][v]);
    }
    ++weights;
  }
  landAll(strip, first, sums);
}

// A tile of one vector would wait for its own sums, so the last ones are shared out evenly.
template <int kOutputs>
void convolveStrip(const Strip& strip) {
  const std::int64_t end = std::ssize(strip.landings);
  std::int64_t at = 0;
  for (; at + kTileVectors <= end && (kTileVectors == 2 || end - at != 5); at += kTileVectors)
    convolveTile<kOutputs, kTileVectors>(strip, at);
  if constexpr (kTileVectors == 4) {
    if (end - at >= 3) convolveTile<kOutputs, 3>(strip, std::exchange(at, at + 3));
    if (end - at == 2) convolveTile<kOutputs, 2>(strip, std::exchange(at, at + 2));
  }
  if (at < end) convolveTile<kOutputs, 1>(strip, at);
}

template <int kVectors>
HWY_INLINE void poolTile(const Strip& strip, std::int64_t first) {
  Floats largest[1][kVectors];
  std::fill_n(largest[0], kVectors, hn::Set(kFloats, -HUGE_VALF));
  for (const std::int64_t offset : strip.offsets) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Floats pixels = load(strip.copy + offset + (first + v) * kLanes);
      largest[0][v] = hn::IfThenElse(hn::Gt(pixels, largest[0][v]), pixels, largest[0][v]);
    }
  }
  landAll(strip, first, largest);
}

void poolStrip(const Strip& strip) {
  std::int64_t at = 0;
  for (; at + 4 <= std::ssize(strip.landings); at += 4) poolTile<4>(strip, at);
  for (; at < std::ssize(strip.landings); ++at) poolTile<1>(strip, at);
}

// It stays in the cache of one core, where a buffer from the pool may have been in another's.
float* roomOfThread(std::int64_t count) {
  struct alignas(kLineBytes) Line {
    float values[kLineBytes / sizeof(float)];
  };
  thread_local std::vector<Line> lines;
  lines.resize(std::max(lines.size(), count * sizeof(float) / kLineBytes + 1));
  return reinterpret_cast<float*>(lines.data());
}

struct BandLayer {
  Bands bands;
  Dims output;
  // Of one group.
  std::int64_t inputs = 1;
  std::int64_t outputs = 1;
  // As out × in × space. Unset for a pool.
  std::optional<Tensor> weights;
  Tensor bias;
  Interval limits;

  Tensor operator()(const Tensor& input) const {
    const Tensor x = input.cast(DType::Float32);
    Tensor y(DType::Float32, output);
    const std::int64_t tasks = bands.groups * bands.count * bands.parts;
#pragma omp parallel for schedule(static) if (!bands.isForOneThread)
    for (std::int64_t task = 0; task < tasks; ++task)
      perform(task, x.data<float>(), y.data<float>());
    return y;
  }

  void perform(std::int64_t task, const float* x, float* y) const {
    static constexpr std::array kByOutputs{convolveStrip<1>, convolveStrip<2>, convolveStrip<3>,
                                           convolveStrip<4>, convolveStrip<5>, convolveStrip<6>};
    static_assert(kByOutputs.size() == kTileOutputs);
    const std::int64_t part = task % bands.parts;
    const std::int64_t band = task / bands.parts % bands.count;
    const std::int64_t group = task / bands.parts / bands.count;
    float* copy = roomOfThread(inputs * bands.channelSize + 2 * kLanes);
    copyBand(bands, band, x + group * inputs * bands.down.size * bands.across.size, inputs,
             weights ? 0 : -HUGE_VALF, copy);
    Strip strip{.copy = copy,
                .offsets = bands.offsets,
                .landings = band + 1 == bands.count ? bands.lastLandings : bands.landings,
                .limits = limits,
                .planeSize = bands.down.results * bands.across.results};
    std::int64_t plane = group * outputs + outputs * part / bands.parts;
    const std::int64_t end = group * outputs + outputs * (part + 1) / bands.parts;
    for (std::int64_t left = (end - plane + kTileOutputs - 1) / kTileOutputs; left > 0; --left) {
      strip.results = y + plane * strip.planeSize + band * bands.rows * bands.across.results;
      if (!weights) return poolStrip(strip);
      const std::int64_t channel = plane % output[1];
      strip.weights = weights->data<float>() + channel * std::ssize(bands.offsets);
      strip.bias = bias.data<float>() + channel;
      const std::int64_t count = (end - plane) / left;
      kByOutputs[count - 1](strip);
      plane += count;
    }
  }
};

}  // namespace

onednn::Layer convolutionInBands(const Dims& image, const Tensor& filter, const Window& window,
                                 const std::optional<Tensor>& bias, Interval limits) {
  const std::int64_t inputs = filter.dims().end()[-2];
  const std::int64_t channels = filter.dims().back();
  const std::int64_t outputs = channels / (image[1] / inputs);
  std::optional<Bands> bands = Bands::of(image, window, inputs, outputs, kLanes);
  if (!bands) return nullptr;
  const Dims taps{filter.size() / (inputs * channels), inputs, channels};
  // Two transposes of matrices are quicker than one that turns all three dimensions round.
  const Tensor weights = transpose(transpose(filter.reshaped(taps), {1, 0, 2}), {2, 0, 1});
  return BandLayer{*std::move(bands),
                   window.outputDims(image, channels),
                   inputs,
                   outputs,
                   weights,
                   bias ? *bias : Tensor::filled(DType::Float32, {channels}, 0),
                   limits};
}

onednn::Layer maxPoolInBands(const Dims& image, const Window& window) {
  std::optional<Bands> bands = Bands::of(image, window, 1, 1, kLanes);
  if (!bands) return nullptr;
  return BandLayer{*std::move(bands), window.outputDims(image, image[1])};
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace grapnel::cpu {

HWY_EXPORT(convolutionInBands);
HWY_EXPORT(maxPoolInBands);

onednn::Layer prepareConvolution(const Dims& image, const Tensor& filter, const Window& window,
                                 const std::optional<Tensor>& bias, Interval limits) {
  return HWY_DYNAMIC_DISPATCH(convolutionInBands)(image, filter, window, bias, limits);
}

onednn::Layer prepareMaxPool(const Dims& image, const Window& window) {
  return HWY_DYNAMIC_DISPATCH(maxPoolInBands)(image, window);
}

}  // namespace grapnel::cpu
#endif
