#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>
#include <memory>

#include "core/engines/engine.h"

namespace grapnel {

using Json = nlohmann::json;

// The Python process that holds an engine: see resources/worker/. One thread uses it at a time.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  // Variables that an engine reads as it starts.
  using Environment = std::map<std::string, std::string>;

  // Takes an idle process if there is one. The process is idle again once no copy of this is left.
  static std::shared_ptr<Worker> borrow(const Engine& engine, const Environment& environment = {});

  const Engine& engine() const { return engine_; }
  // "ONNX Runtime 1.22.0", and the provider if one was chosen.
  std::string describe(const Progress& progress);

  // Fails with the engine's words where it refuses. A stop kills the process.
  Json ask(const Json& request, const Progress& progress);
  // For the files of one model. Once no copy is left, they go, and the engine drops the model.
  std::shared_ptr<const std::filesystem::path> makeFolder();

  ~Worker();

 private:
  class Process;
  struct Pool;

  Worker(Engine engine, const Environment& environment);

  Engine engine_;
  std::string key_;
  std::unique_ptr<Process> process_;
};

}  // namespace grapnel
