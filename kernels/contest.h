#pragma once

#include <string>
#include <vector>

#include "kernels/device.h"
#include "kernels/timing.h"
#include "kernels/trial.h"

namespace grapnel {

struct ContestOptions {
  Device device = Device::Cpu;
  bool cold = false;
  double budgetMs = TimingOptions().budgetMs;
  std::stop_token stop;
};

struct Measurement {
  // "cpu" or "cuda" for our kernels; "onednn" for the peer.
  std::string backend;
  Timing timing;
  double gigabytesPerSecond = 0;
  // Of the bandwidth of a plain copy of x, in the same run.
  double shareOfCopy = 0;
  // Against the float64 reference.
  double error = 0;
  // To the GPU and back, outside the timing.
  double transferMs = 0;
  // The same share, of the bytes that two sweeps move. Above 1, the second found some in a cache.
  double shareOfFloor = 0;
  // Whether the timing and that of the copy can both be trusted.
  bool trusted = false;
};

// Our kernel first, then the peer where it has a kernel for the trial.
std::vector<Measurement> runTrial(const Trial& trial, const ContestOptions& options);

}  // namespace grapnel
