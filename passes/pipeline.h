#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/layout.h"
#include "passes/target.h"

namespace grapnel {

// Which passes run, for what, and within which limits.
struct Pipeline {
  // Unset for the target's recommended passes.
  std::optional<std::vector<std::string>> passes;
  Target target;
  // Unknown lets TensorFlow's rule choose.
  Layout layout = Layout::Unknown;
  // Tensors that keep their names, values and layouts. Empty for the model's outputs.
  std::vector<std::string> keep;
  // Rules ("cancel") and single rewrites ("cancel@NODE") that are switched off.
  std::vector<std::string> skip;
  // If not empty, only nodes whose names match this regular expression are rewritten.
  std::string within;
  // Allows the fusions of a GPU's training ops, which TensorFlow hides behind a switch.
  bool fuseTraining = false;

  std::vector<std::string> passNames() const;

  bool operator==(const Pipeline&) const = default;
};

// The flags that give this pipeline on the command line, one word each. Defaults are left out.
std::vector<std::string> toFlags(const Pipeline& pipeline);

}  // namespace grapnel
