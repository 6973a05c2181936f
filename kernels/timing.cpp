#include "kernels/timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/contention.h"

namespace grapnel {
namespace {

constexpr int kMinSamples = 9;
constexpr int kSamplesPerTurn = 3;
// Shorter samples would measure the clock.
constexpr double kMinSampleMs = 0.05;
constexpr double kStableError = 0.02;
constexpr double kTrustedError = 0.1;
constexpr double kMostBudgets = 4;

bool isKnownTo(const Timing& timing, double share) {
  return !timing.contended && timing.highMs - timing.lowMs <= 2 * share * timing.medianMs;
}

int repeatsPerSample(const Stopwatch& contender, const TimingOptions& options) {
  constexpr double kMostRepeats = 1000;
  // The first run pays for page faults and code generation.
  contender(1);
  const double wanted = std::clamp(kMinSampleMs / contender(1), 1.0, kMostRepeats);
  return options.evictCaches ? 1 : static_cast<int>(wanted);
}

}  // namespace

bool Timing::trusted() const { return isKnownTo(*this, kTrustedError); }

bool beats(const Timing& a, const Timing& b) {
  // Timings on a shared machine wander by a few per cent, however steady the samples are.
  constexpr double kLeastRatio = 1.03;
  return !a.contended && !b.contended && a.highMs < b.lowMs &&
         a.medianMs * kLeastRatio < b.medianMs;
}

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
  // The number of samples below the true median is binomial, with a deviation of √n / 2.
  const double reach = std::min(0.5, 1.96 / 2 / std::sqrt(static_cast<double>(samplesMs.size())));
  return {quantile(0.5), (quantile(0.75) - quantile(0.25)) / 2, static_cast<int>(samplesMs.size()),
          quantile(0.5 - reach), quantile(0.5 + reach)};
}

std::vector<Timing> measure(std::span<const Stopwatch> contenders, const TimingOptions& options) {
  std::vector<int> repeats;
  for (const Stopwatch& contender : contenders)
    repeats.push_back(repeatsPerSample(contender, options));

  std::vector<std::vector<double>> samples(contenders.size());
  std::vector<Timing> timings(contenders.size());
  const double startMs = nowMs();
  const double budgetMs = options.budgetMs * static_cast<double>(contenders.size());
  ContentionMeter meter(options.waitedMs);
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
    meter.endRound();
    for (Timing& timing : timings) timing.contended = meter.contended();
    const double budgets = std::ranges::all_of(timings, &Timing::trusted) ? 1 : kMostBudgets;
    const auto isStable = [](const Timing& timing) { return isKnownTo(timing, kStableError); };
    const bool enough = taken >= kMinSamples && (nowMs() > startMs + budgets * budgetMs ||
                                                 std::ranges::all_of(timings, isStable));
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
