#pragma once

#include <compare>
#include <string>
#include <vector>

#include "kernels/batch_norm.h"
#include "kernels/device.h"
#include "kernels/timing.h"

namespace grapnel {

enum class NormMode : std::uint8_t { Inference, Training, Gradient, FrozenGradient };

std::string_view toString(NormMode mode);

// One batch norm to time, on seeded random data.
struct Trial {
  // In the order N, (D,) H, W, C, whatever the layout.
  Dims dims;
  Layout layout = Layout::ChannelsLast;
  DType dtype = DType::Float32;
  NormMode mode = NormMode::Inference;
  bool relu = false;
  bool side = false;

  // Each operand and result counted once: what no kernel can do without.
  double bytes() const;

  auto operator<=>(const Trial&) const = default;
};

BatchNorm makeForward(const Trial& trial);
BatchNormGradient makeGradient(const Trial& trial);

// The worst relative error among the results that every backend gives.
double errorOf(const BatchNormResult& result, const BatchNormResult& expected, bool training);
double errorOf(const BatchNormGradientResult& result, const BatchNormGradientResult& expected,
               bool training);

struct TrialOptions {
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
};

// Our kernel first, then the peer where it has a kernel for the trial.
std::vector<Measurement> runTrial(const Trial& trial, const TrialOptions& options);

}  // namespace grapnel
