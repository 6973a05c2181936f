#pragma once

#include "core/engines/engine_program.h"
#include "passes/tools/lab/lab.h"

namespace grapnel {

// Times the variants of a specimen in an engine. The arguments must outlive it.
class EngineExperiment {
 public:
  EngineExperiment(const Specimen& specimen, const LabOptions& options, std::int64_t batch,
                   const Progress& progress);

  // "ONNX Runtime 1.22.0".
  const std::string& engine() const { return connection_.name(); }
  // The first is the one that the others are held against. Fails where the engine refuses it.
  void prepare(VariantResult& result, const Model& model);
  void time();

 private:
  const Specimen& specimen_;
  const LabOptions& options_;
  std::int64_t batch_;
  const Progress& progress_;
  Connection connection_;
  std::optional<Answers> expected_;
  std::vector<VariantResult*> results_;
  std::vector<EngineProgram> programs_;
};

}  // namespace grapnel
