#include "passes/tools/precisions.h"

#include "core/engines/engine_program.h"
#include "core/files/paths.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "core/verify/accuracy.h"
#include "kernels/platform.h"
#include "passes/pipelines/driver.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

double sizeOfFile(const Model& model) {
  const fs::path folder = platform::createUniqueFolder(fs::temp_directory_path() / "grapnel-");
  if (folder.empty()) fail("the temporary folder cannot be written");
  const std::shared_ptr<void> remover(nullptr, [&](void*) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  writeModel(model, folder / fmt::format("model{}", extensionOf(model.dialect->format())));
  double bytes = 0;
  for (const fs::path& file : filesIn(folder)) bytes += static_cast<double>(fs::file_size(file));
  return bytes;
}

}  // namespace

std::vector<PrecisionResult> comparePrecisions(const Model& model, Pipeline pipeline,
                                               const Engine& engine, const Progress& progress) {
  constexpr double kAllChoices = 6;
  pipeline.integerBorders = false;
  std::vector<PrecisionResult> results;
  const auto measure = [&](std::string_view precision, double maxError) {
    const std::string name = fmt::format("{}{}", precision.empty() ? "float32" : precision,
                                         maxError > 0 ? ", within " + formatError(maxError) : "");
    progress.report(name, static_cast<double>(results.size()) / kAllChoices);
    pipeline.precision = precision;
    pipeline.maxError = maxError;
    const History history = runPipeline(model, pipeline, {progress.stop});
    const Model source = history.edited();
    const Model& result = history.result();
    const std::vector<std::string> outputs = keptOutputs(source, pipeline);
    const Accuracy accuracy = measureAccuracy({source}, {result}, outputs,
                                              SampleSet(pipeline.samples, source), {progress.stop});
    results.push_back(
        {name, accuracy.worst() ? accuracy.worst()->error() : HUGE_VAL, sizeOfFile(result)});
    if (const Engine own = engine.forFormat(result.dialect->format()))
      results.back().milliseconds =
          profileInEngine(result, outputs, {own, firstSampleOf(pipeline.samples, source)},
                          {progress.stop})
              .timing.medianMs;
  };
  measure("", 0);
  for (const std::string_view precision : kPrecisions) measure(precision, 0);
  if (const double whole = results.back().error; whole > 0 && std::isfinite(whole))
    for (const double share : {0.5, 0.2}) measure("int8", share * whole);
  return results;
}

}  // namespace grapnel
