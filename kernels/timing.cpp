#include "kernels/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernels/cpu/machine.h"

namespace grapnel {
namespace {

constexpr int kMinSamples = 9;
constexpr int kSamplesPerTurn = 3;
// Shorter samples would measure the clock.
constexpr double kMinSampleMs = 0.05;
constexpr double kStableError = 0.01;

double nowMs() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// The standard error of a median is about 1.9 half-ranges of the quartiles over √n.
bool isStable(const Timing& timing) {
  return 1.9 * timing.spreadMs <= kStableError * timing.medianMs * std::sqrt(timing.samples);
}

}  // namespace

Stopwatch onWallClock(std::function<void()> work) {
  return [work = std::move(work)](int repeats) {
    const double start = nowMs();
    for (int i = 0; i < repeats; ++i) work();
    return nowMs() - start;
  };
}

Timing summarize(std::vector<double> samplesMs) {
  std::ranges::sort(samplesMs);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(samplesMs.size() - 1);
    return std::lerp(samplesMs[static_cast<std::size_t>(position)],
                     samplesMs[static_cast<std::size_t>(std::ceil(position))],
                     position - std::floor(position));
  };
  return {quantile(0.5), (quantile(0.75) - quantile(0.25)) / 2, static_cast<int>(samplesMs.size())};
}

std::vector<Timing> measure(std::span<const Stopwatch> contenders, const TimingOptions& options) {
  constexpr double kMostRepeats = 1000;
  std::vector<int> repeats;
  for (const Stopwatch& contender : contenders) {
    // The first run pays for page faults and code generation.
    contender(1);
    const double wanted = std::clamp(kMinSampleMs / contender(1), 1.0, kMostRepeats);
    repeats.push_back(options.evictCaches ? 1 : static_cast<int>(wanted));
  }

  std::vector<std::vector<double>> samples(contenders.size());
  std::vector<Timing> timings(contenders.size());
  const double deadline = nowMs() + options.budgetMs * static_cast<double>(contenders.size());
  for (int taken = kSamplesPerTurn;; taken += kSamplesPerTurn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      // The contender before has left its own data in the caches.
      if (!options.evictCaches && contenders.size() > 1) contenders[i](1);
      for (int sample = 0; sample < kSamplesPerTurn; ++sample) {
        if (options.evictCaches) options.evictCaches();
        samples[i].push_back(contenders[i](repeats[i]) / repeats[i]);
      }
      timings[i] = summarize(samples[i]);
    }
    const bool enough =
        taken >= kMinSamples && (nowMs() > deadline || std::ranges::all_of(timings, isStable));
    if (enough || options.stop.stop_requested()) return timings;
  }
}

void evictCpuCaches() {
  constexpr std::size_t kCacheLine = 64;
  thread_local std::vector<unsigned char> ballast(4 * cpu::lastLevelCacheBytes());
  unsigned char* const bytes = ballast.data();
  const std::size_t size = ballast.size();
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < size; i += kCacheLine) ++bytes[i];
}

}  // namespace grapnel
