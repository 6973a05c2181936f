#pragma once

#include "core/engines/worker.h"
#include "core/runtime/feeds.h"

namespace grapnel {

// A model as a file that an engine can load.
class Handover {
 public:
  // The engine gets the model's own file where the model differs from that only by values that can
  // be fed, so that no fault of Grapnel's reader or writer can touch the run. Otherwise, or if it
  // is to be `exported`, the model is written into the folder.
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
