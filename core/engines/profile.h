#pragma once

#include "core/engines/engine_program.h"

namespace grapnel {

struct EngineProfile {
  // "ONNX Runtime 1.22.0".
  std::string engine;
  // Of a whole run, with the profiler off.
  Timing timing;
  std::vector<EngineTime> nodes;

  // With the profiler on: of all nodes, and of those that the engine inserted.
  double nodesMs() const;
  double insertedMs() const;
};

struct ProfileOptions {
  Engine engine;
  // The other inputs are random.
  NamedFeeds feeds;
  // Stands in for a batch size that the model leaves open.
  std::int64_t batch = 1;
  int threads = 0;
};

// Times the model as the engine serves it, with its own optimizers on.
EngineProfile profileInEngine(const Model& model, const std::vector<std::string>& outputs,
                              const ProfileOptions& options, const Progress& progress = {});

std::string toJson(const EngineProfile& profile);
std::string toCsv(const EngineProfile& profile);

}  // namespace grapnel
