#pragma once

#include <span>
#include <string>
#include <string_view>

#include "passes/context.h"

namespace grapnel {

struct Pass {
  std::string_view name;
  std::string_view summary;
  std::span<const Rule> rules;
  // Rewrites one graph.
  void (*run)(Context&);
  // Fixes what the pipeline leaves open, for the whole model, and says what decided it. May be
  // null.
  std::string (*prepare)(const Model&, const Scope&, Pipeline&);
  // What to say when no node was even a candidate.
  std::string_view nothingToDo;
};

std::span<const Pass> allPasses();
// Fails where there is none of that name.
const Pass& findPass(std::string_view name);

}  // namespace grapnel
