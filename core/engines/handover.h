#pragma once

#include "core/engines/worker.h"
#include "core/runtime/feeds.h"

namespace grapnel {

// A model as a file that an engine can load.
class Handover {
 public:
  // Unless it is to be `exported`, the model's own file serves, where feeds can make up for what
  // has been assumed of it. The engine's loader then owes nothing to Grapnel's. Any other model is
  // written into the folder.
  Handover(const Model& model, bool exported, const std::filesystem::path& folder);

  // What the file holds.
  const Model& model() const { return model_; }
  // The values of the tensors that were set.
  const NamedFeeds& assumed() const { return assumed_; }
  // What the worker needs to know to load it.
  Json describe() const;
  // Of a tensor of `model()`.
  std::string nameInEngine(Port tensor) const;

 private:
  Model model_;
  NamedFeeds assumed_;
  std::filesystem::path checkpoint_;
};

}  // namespace grapnel
