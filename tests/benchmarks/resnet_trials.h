#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <vector>

#include "kernels/contest.h"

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
    std::printf(
        "| shape | layout | mode | ours, ms | of floor | error | %s, ms | its error | ratio |\n",
        peer.c_str());
    std::printf("| --- | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n");
  }

  // Ours, and then the peer's, if it has a kernel.
  void add(const Trial& trial, const std::vector<Measurement>& rows) {
    const Measurement& ours = rows.front();
    const Measurement& peer = rows.back();
    const std::string layout(toString(trial.layout));
    std::printf("| %s | %s | %s | %.3g | %.0f%% | %.0e | ", toString(trial.dims).c_str(),
                layout.c_str(), std::string(toString(trial.mode)).c_str(), ours.timing.medianMs,
                100 * ours.shareOfFloor, ours.error);
    if (rows.size() == 1) {
      std::printf("no kernel | | |\n");
    } else {
      ratios_[layout].push_back(peer.timing.medianMs / ours.timing.medianMs);
      std::printf("%.3g | %.0e | %.2f%s |\n", peer.timing.medianMs, peer.error,
                  ratios_[layout].back(),
                  ours.timing.trusted() && peer.timing.trusted() ? "" : " ?");
    }
    std::fflush(stdout);
  }

  void finish() const {
    std::printf("\n");
    for (const auto& [layout, ratios] : ratios_) {
      double logSum = 0;
      for (const double ratio : ratios) logSum += std::log(ratio);
      std::printf("%s: from %.2f to %.2f, with a geometric mean of %.2f.\n", layout.c_str(),
                  std::ranges::min(ratios), std::ranges::max(ratios),
                  std::exp(logSum / static_cast<double>(ratios.size())));
    }
    std::printf("\n");
  }

 private:
  std::map<std::string, std::vector<double>> ratios_;
};

}  // namespace grapnel::benchmark
