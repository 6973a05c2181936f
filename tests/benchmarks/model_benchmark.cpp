// Prints the median milliseconds of a whole model at batch 1, after the recommended CPU pipeline.

#include <fmt/format.h>

#include "core/formats/model_file.h"
#include "core/runtime/feeds.h"
#include "kernels/error.h"
#include "kernels/timing.h"
#include "passes/pipelines/driver.h"

int main(int argc, char** argv) try {
  using namespace grapnel;
  if (argc != 2) fail("Usage: model_benchmark MODEL");
  const Model input = readModel(argv[1]);
  const std::vector<std::string> outputs = keptOutputs(input, {});
  const Model model = runPipeline(input, {}).result();
  const Program program = programFor(model, drawInputs(model, outputs, {}, 1, 0), outputs, {});
  const Stopwatch stopwatches[] = {onWallClock([&] { program.run(); })};
  fmt::print("{}\n", measure(stopwatches, {.budgetMs = 2000})[0].medianMs);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
