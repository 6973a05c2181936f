// Our CPU batch norm beside oneDNN's and a plain copy, in one run with equal threads. Each argument
// is a word that a case must have, such as NHWC, training or 2048. With --fused first, each
// case has a Relu and a side input.

#include <fmt/format.h>

#include <algorithm>

#include "kernels/contest.h"
#include "kernels/cpu/machine.h"
#include "kernels/onednn/onednn.h"
#include "tests/benchmarks/resnet_trials.h"

int main(int argc, char** argv) try {
  using namespace grapnel;
  fmt::print("{}\n\n", cpu::describeMachine());
  benchmark::Table table(onednn::version());
  const bool fuses = argc > 1 && std::string_view(argv[1]) == "--fused";
  for (Trial trial : benchmark::resnetTrials(DType::Float32)) {
    if (fuses) trial.activation = Pointwise::Relu;
    trial.side = fuses;
    const std::string name =
        fmt::format("{} {} {}", toString(trial.dims), toString(trial.layout), toString(trial.mode));
    if (std::any_of(argv + (fuses ? 2 : 1), argv + argc,
                    [&](const char* word) { return name.find(word) == std::string::npos; }))
      continue;
    table.add(trial, runTrial(trial, {.budgetMs = 1000}));
  }
  table.finish();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
