#pragma once

#include <string>
#include <vector>

#include "core/graph/model.h"

namespace grapnel {

// Which model to open, and what to assume of it.
struct ModelRequest {
  std::string path;
  // The built-in example, in place of a file.
  bool example = false;
  // Each is NAME=1,224,224,3, with ? or -1 for an unknown size.
  std::vector<std::string> inputShapes;
};

Model loadModel(const ModelRequest& request);
void applyInputShape(Model& model, const std::string& assignment);

}  // namespace grapnel
