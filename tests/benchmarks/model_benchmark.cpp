// Prints the median milliseconds of a whole model at batch 1, after the recommended CPU pipeline.
// Other open sizes are 128. With --as-it-is no pass runs, and --nodes adds a line for each node.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/formats/model_file.h"
#include "core/runtime/feeds.h"
#include "kernels/error.h"
#include "kernels/timing.h"
#include "passes/pipelines/driver.h"

namespace grapnel {
namespace {

void printNodes(const Program& program) {
  constexpr int kRuns = 9;
  std::map<const Node*, std::vector<double>> samples;
  std::vector<std::pair<const Node*, Dims>> results;
  for (int run = 0; run < kRuns; ++run)
    program.run({}, [&](const Node& node, auto values, double milliseconds) {
      samples[&node].push_back(milliseconds);
      if (run == 0 && !values.empty() && values[0]) results.emplace_back(&node, values[0]->dims());
    });
  for (const auto& [node, dims] : results)
    fmt::print("{:.4f} {} {} {}\n", summarize(samples[node]).medianMs, node->op->name,
               toString(dims), node->name);
}

}  // namespace
}  // namespace grapnel

int main(int argc, char** argv) try {
  using namespace grapnel;
  constexpr Dim kOpenSize = 128;
  std::set<std::string_view> flags(argv + std::min(argc, 2), argv + argc);
  const bool isAsItIs = flags.erase("--as-it-is") > 0;
  const bool listsNodes = flags.erase("--nodes") > 0;
  if (argc < 2 || !flags.empty()) fail("Usage: model_benchmark MODEL [--as-it-is] [--nodes]");
  const Model input = readModel(argv[1]);
  const std::vector<std::string> outputs = keptOutputs(input, {});
  const Model model = isAsItIs ? input : runPipeline(input, {}).result();
  const Program program =
      programFor(model, drawInputs(model, outputs, {}, 1, 0, kOpenSize), outputs, {});
  const Stopwatch stopwatches[] = {onWallClock([&] { program.run(); })};
  fmt::print("{}\n", measure(stopwatches, {.budgetMs = 500})[0].medianMs);
  if (listsNodes) printNodes(program);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
