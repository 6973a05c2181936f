#pragma once

#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels/trial.h"

namespace grapnel::benchmark {

// ResNet-50's batch norms at batch 32.
inline std::vector<Trial> resnetTrials(DType dtype) {
  std::vector<Trial> trials;
  for (const auto& [side, channels] :
       {std::pair(112, 64), {56, 256}, {28, 512}, {14, 1024}, {7, 2048}})
    for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst})
      for (const NormMode mode : {NormMode::Inference, NormMode::Training, NormMode::Gradient})
        trials.push_back(
            {.dims = {32, side, side, channels}, .layout = layout, .dtype = dtype, .mode = mode});
  return trials;
}

// Prints a Markdown table, a row at a time. It avoids fmt, which nvcc cannot compile.
class Table {
 public:
  explicit Table(const std::string& peer) {
    std::printf("| shape | layout | mode | ours, ms | %s, ms | ratio | of floor | error |\n",
                peer.c_str());
    std::printf("| --- | --- | --- | ---: | ---: | ---: | ---: | ---: |\n");
  }

  void add(const Trial& trial, double oursMs, double peerMs, double shareOfFloor, double error) {
    const double ratio = peerMs / oursMs;
    logSum_ += std::log(ratio);
    least_ = std::fmin(least_, ratio);
    ++count_;
    std::printf("| %s | %s | %s | %.3g | %.3g | %.2f | %.0f%% | %.0e |\n",
                toString(trial.dims).c_str(), std::string(toString(trial.layout)).c_str(),
                std::string(toString(trial.mode)).c_str(), oursMs, peerMs, ratio,
                100 * shareOfFloor, error);
    std::fflush(stdout);
  }

  void finish() const {
    std::printf("\nThe geometric mean of the ratios is %.2f, and the least is %.2f.\n",
                std::exp(logSum_ / count_), least_);
  }

 private:
  double logSum_ = 0;
  double least_ = HUGE_VAL;
  int count_ = 0;
};

}  // namespace grapnel::benchmark
