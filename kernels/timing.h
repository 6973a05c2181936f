#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "kernels/cpu/machine.h"

namespace grapnel {

struct Timing {
  double medianMs = 0;
  // Half the distance between the quartiles.
  double spreadMs = 0;
  int samples = 0;
  // The true median lies between these, 19 times in 20.
  double lowMs = 0;
  double highMs = 0;
  // Whether its threads had to wait for a core through most of the sampling.
  bool contended = false;

  // Whether the median is known to a tenth, on cores that were free.
  bool trusted() const;
};

// Whether `a` is the faster beyond doubt.
bool beats(const Timing& a, const Timing& b);

// Runs something `repeats` times in a row, and gives the milliseconds for all of them.
using Stopwatch = std::function<double(int repeats)>;

Stopwatch onWallClock(std::function<void()> work);

struct TimingOptions {
  // If set, it runs before each sample, outside the clock.
  std::function<void()> evictCaches;
  // Sampling ends when the medians are stable, or after this long for each contender. It goes on
  // for up to four times as long while a figure cannot be trusted.
  double budgetMs = 60;
  std::stop_token stop;
  std::function<double()> waitedMs = cpu::waitedMs;
};

// Warms each contender up, and samples them in turns, so that a slow spell hits them all alike.
std::vector<Timing> measure(std::span<const Stopwatch> contenders, const TimingOptions& options);

Timing summarize(std::vector<double> samplesMs);

// Sweeps enough memory on all threads to push everything else out of the CPU's caches.
void evictCpuCaches();

}  // namespace grapnel
