#include "kernels/trial.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/batch_norm.h"
#include "kernels/cpu/machine.h"
#include "kernels/cuda/cuda.h"
#include "kernels/onednn/onednn.h"
#include "kernels/reference/batch_norm.h"

namespace grapnel {
namespace {

struct Contender {
  std::string backend;
  Stopwatch stopwatch;
  // Checks the result of the latest run.
  std::function<double()> error;
  double transferMs = 0;
};

void copyOnAllThreads(const Tensor& from, Tensor& to) {
  constexpr std::size_t kBytesPerThread = 1 << 16;
  const std::size_t parts =
      std::clamp<std::size_t>(from.bytes() / kBytesPerThread, 1, cpu::threads());
#pragma omp parallel for schedule(static) if (parts > 1)
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = from.bytes() * part / parts;
    std::memcpy(to.data() + first, from.data() + first, from.bytes() * (part + 1) / parts - first);
  }
}

template <class Problem>
std::vector<Measurement> compare(const Problem& problem, double bytes,
                                 const TrialOptions& options) {
  auto ours = allocateResult(problem);
  auto theirs = allocateResult(problem);
  const auto expected = reference::run(problem);
  const auto errorIn = [&](const auto& result) {
    return errorOf(result, expected, problem.training);
  };

  std::vector<Contender> contenders;
  Stopwatch copy;
  TimingOptions timing{nullptr, options.budgetMs, options.stop};
  if (options.device == Device::Cuda) {
    const cuda::Job job = cuda::prepare(problem, ours);
    const double transferMs = job.uploadMs + job.download();
    contenders.push_back(
        {"cuda", job.run, [&, job] { return job.download(), errorIn(ours); }, transferMs});
    copy = cuda::prepareCopy(problem.x.bytes());
    if (options.cold) timing.evictCaches = cuda::prepareCacheEviction();
  } else {
    contenders.push_back(
        {"cpu", onWallClock([&] { cpu::run(problem, ours); }), [&] { return errorIn(ours); }});
    if (auto peer = onednn::prepare(problem, theirs))
      contenders.push_back(
          {"onednn", onWallClock(std::move(peer)), [&] { return errorIn(theirs); }});
    copy = onWallClock([&, to = Tensor(problem.x.dtype(), problem.x.dims())]() mutable {
      copyOnAllThreads(problem.x, to);
    });
    if (options.cold) timing.evictCaches = evictCpuCaches;
  }

  std::vector<Stopwatch> stopwatches(contenders.size(), nullptr);
  std::ranges::transform(contenders, stopwatches.begin(), &Contender::stopwatch);
  stopwatches.push_back(copy);
  const std::vector<Timing> timings = measure(stopwatches, timing);

  const auto bandwidth = [](double moved, const Timing& taken) {
    return moved / taken.medianMs / 1e6;
  };
  const double copyBandwidth =
      bandwidth(2 * static_cast<double>(problem.x.bytes()), timings.back());
  std::vector<Measurement> measurements;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const double speed = bandwidth(bytes, timings[i]);
    measurements.push_back({contenders[i].backend, timings[i], speed, speed / copyBandwidth,
                            contenders[i].error(), contenders[i].transferMs});
  }
  return measurements;
}

Tensor randomData(const Trial& trial, std::uint32_t seed) {
  const int rank = static_cast<int>(trial.dims.size());
  const bool moved = trial.layout == Layout::ChannelsFirst;
  return Tensor::random(
      trial.dtype, moved ? permuted(trial.dims, permutationInto(trial.layout, rank)) : trial.dims,
      -1.5, 2, seed);
}

BatchNormBase makeBase(const Trial& trial) {
  const Dims channels{trial.dims.back()};
  return {.x = randomData(trial, 1),
          .scale = Tensor::random(DType::Float32, channels, 0.5, 1.5, 2),
          .mean = Tensor::random(DType::Float32, channels, 0, 0.5, 3),
          .variance = Tensor::random(DType::Float32, channels, 0.5, 1.5, 4),
          .layout = trial.layout,
          .training = trial.mode == NormMode::Training || trial.mode == NormMode::Gradient};
}

bool isGradient(NormMode mode) {
  return mode == NormMode::Gradient || mode == NormMode::FrozenGradient;
}

}  // namespace

std::string_view toString(NormMode mode) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"inference", "training", "gradient", "frozen gradient"});
  return kNames.at(static_cast<std::size_t>(mode));
}

double Trial::bytes() const {
  const int tensors =
      2 + (side ? 1 : 0) + (isGradient(mode) ? 1 : 0) + (isGradient(mode) && relu ? 1 : 0);
  auto total = static_cast<double>(tensors * byteSize(dtype));
  for (const auto dim : dims) total *= static_cast<double>(dim);
  return total;
}

BatchNorm makeForward(const Trial& trial) {
  return {makeBase(trial), Tensor::random(DType::Float32, {trial.dims.back()}, -0.5, 0.5, 5),
          trial.side ? std::optional(randomData(trial, 6)) : std::nullopt, trial.relu};
}

BatchNormGradient makeGradient(const Trial& trial) {
  return {makeBase(trial), randomData(trial, 7),
          trial.relu ? std::optional(randomData(trial, 8)) : std::nullopt, trial.side};
}

double errorOf(const BatchNormResult& result, const BatchNormResult& expected, bool training) {
  const double data = relativeError(result.y, expected.y);
  if (!training) return data;
  return std::max({data, relativeError(result.usedMean, expected.usedMean),
                   relativeError(result.usedVariance, expected.usedVariance)});
}

double errorOf(const BatchNormGradientResult& result, const BatchNormGradientResult& expected,
               bool /*training*/) {
  return std::max(
      {relativeError(result.dx, expected.dx), relativeError(result.dScale, expected.dScale),
       relativeError(result.dOffset, expected.dOffset),
       result.dSide && expected.dSide ? relativeError(*result.dSide, *expected.dSide) : 0});
}

std::vector<Measurement> runTrial(const Trial& trial, const TrialOptions& options) {
  if (isGradient(trial.mode)) return compare(makeGradient(trial), trial.bytes(), options);
  return compare(makeForward(trial), trial.bytes(), options);
}

}  // namespace grapnel
