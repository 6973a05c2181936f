#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/cpu/machine.h"
#include "kernels/cuda/cuda.h"
#include "kernels/onednn/onednn.h"
#include "passes/tools/lab/lab.h"

namespace grapnel {

std::string chooseBest(std::vector<VariantResult>& results, const Target& target,
                       const std::string& engine) {
  const auto ranOnGpu = [](const VariantResult& result) {
    return std::ranges::count(result.nodes, Device::Cpu, &NodeTime::device) == 0;
  };
  std::vector<VariantResult*> eligible;
  for (VariantResult& result : results)
    if (result.untimed.empty() && result.unfit.empty() && (!target.isGpu() || ranOnGpu(result)))
      eligible.push_back(&result);
  const std::string machine = !engine.empty()
                                  ? engine + ", on this machine"
                                  : fmt::format("{}, with Grapnel's kernels and {}",
                                                cpu::describeMachine(), onednn::version());
  if (!results.front().untimed.empty())
    return fmt::format("It cannot be timed: {}.", results.front().untimed);
  if (eligible.empty())
    return fmt::format("No verdict for {}: {}. The times hold for {}.", toString(target),
                       target.isGpu() ? "not every op ran on a GPU" : "it can run none of these",
                       machine);

  const VariantResult& fastest = *std::ranges::min(
      eligible, {}, [](const VariantResult* result) { return result->timing.medianMs; });
  if (fastest.timing.contended)
    return fmt::format(
        "No verdict: the machine was busy, and threads had to wait for a core. The times are for "
        "{}.",
        machine);
  std::vector<std::string> best;
  for (VariantResult* result : eligible) {
    result->best = !beats(fastest.timing, result->timing);
    if (result->best) best.push_back(result->variant.name);
  }
  const std::string gain =
      results.front().best || target.isGpu()
          ? ""
          : fmt::format(", {:.2f} times as fast as it is",
                        results.front().timing.medianMs / fastest.timing.medianMs);
  return fmt::format(
      "{}: {}{}. This holds for {}.", best.size() > 1 ? "A tie" : "Fastest", fmt::join(best, ", "),
      gain, target.isGpu() ? cuda::describeDevice() + ", with Grapnel's kernels" : machine);
}

}  // namespace grapnel
