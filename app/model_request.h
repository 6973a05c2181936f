#pragma once

#include <future>
#include <string>
#include <vector>

#include "core/formats/model_file.h"
#include "passes/pipelines/compare.h"

namespace grapnel {

// Which model to open, and what to assume of it.
struct ModelRequest {
  std::string path;
  // The name of one of the gallery's examples, in place of a file.
  std::string example;
  ModelChoice choice;
  // Tensors that become Placeholders.
  std::vector<std::string> inputs;
  // Each is NAME=1,224,224,3, with ? or -1 for an unknown size.
  std::vector<std::string> inputShapes;
  // Each is NAME=VALUE.
  std::vector<std::string> values;
  // The path of a model to compare it with.
  std::string other;
  CompareOptions comparing;
  // Which of the runs in a folder of Grappler's dumps, by size.
  std::optional<int> run;

  bool operator==(const ModelRequest&) const = default;
};

Model loadModel(const ModelRequest& request);
// One that another thread has begun to load.
using EarlyModel = std::shared_future<Model>;

// Whether it asks for two models, or for a folder of Grappler's dumps.
bool isComparison(const ModelRequest& request);
Optimization loadComparison(const ModelRequest& request, const Progress& progress);
// The model that a comparison's pass of this index leads to, whole, so that it can run.
Model loadComparedModel(const ModelRequest& request, int pass);

// For a model that is held against the first. It has to stand on its own, so it borrows no
// checkpoint.
ModelRequest requestForOther(const ModelRequest& first, const std::string& path);

// The files that the model and the pipeline's edits come from, which no other output may replace.
std::vector<std::filesystem::path> inputFilesOf(const Model& model, const Pipeline& pipeline);

// The words that ask for this model on the command line.
std::vector<std::string> toFlags(const ModelRequest& request);

}  // namespace grapnel
