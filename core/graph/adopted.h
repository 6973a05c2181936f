#pragma once

#include "core/graph/model.h"

namespace grapnel {

// The source of a function that was taken over from another file of the same format.
struct AdoptedFunction : FunctionSource {
  std::shared_ptr<const ModelSource> file;
  // Its place among the functions of that file.
  int index = 0;
};

// Null for any other function.
inline const AdoptedFunction* adoptionOf(const Function& function) {
  return static_cast<const AdoptedFunction*>(function.source.get());
}

// Whether it is declared for a later step to fill.
inline bool isUnfilled(const Function& function) {
  return (function.original != 0 || function.source) && function.graph.size() == 0;
}

}  // namespace grapnel
