#include "passes/tools/lab/engine_experiment.h"

#include <algorithm>

namespace grapnel {

EngineExperiment::EngineExperiment(const Specimen& specimen, const LabOptions& options,
                                   std::int64_t batch, const Progress& progress)
    : specimen_(specimen),
      options_(options),
      batch_(batch),
      progress_(progress),
      connection_(options.engine, progress) {}

void EngineExperiment::prepare(VariantResult& result, const Model& model) {
  const NamedFeeds feeds =
      drawAllButText(specimen_.model, specimen_.outputs, options_.feeds, batch_, 0);
  const EngineProgram program = programFor(
      connection_, model, feeds, specimen_.outputs,
      {.exported = true, .optimized = true, .invents = true, .threads = options_.threads},
      progress_);
  const Answers answers = program.answers(progress_);
  answers.checkWhole();
  if (!expected_) expected_ = answers;
  for (const auto& [name, value] : answers.values)
    result.error = std::max(result.error, relativeError(value, expected_->values.at(name)));
  results_.push_back(&result);
  programs_.push_back(program);
}

void EngineExperiment::time() {
  const std::vector<Timing> timings = EngineProgram::time(programs_, progress_);
  for (std::size_t i = 0; i < programs_.size(); ++i) {
    results_[i]->timing = timings[i];
    for (const EngineTime& time : programs_[i].profile(progress_)) {
      const bool onGpu = time.provider.starts_with("GPU") || time.provider == "CUDA";
      results_[i]->nodes.push_back({time.id, time.node, time.op, onGpu ? Device::Cuda : Device::Cpu,
                                    time.milliseconds, time.inserted});
    }
  }
}

}  // namespace grapnel
