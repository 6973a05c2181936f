#pragma once

#include <optional>
#include <string>
#include <vector>

#include "passes/pipelines/driver.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel {

// A transpose that a result still has.
struct PinnedTranspose {
  int function = 0;
  NodePtr node;
  // In one run. An open size counts as 1.
  double bytes = 0;
  TransposePin before;
  TransposePin after;
  // Settings under which it has been seen to go, and fewer bytes to be transposed in all.
  std::optional<Suggestion> remedy;
  // What else those settings mean, as a sentence; may be empty.
  std::string caveat;
};

// Of `history.result()`, the most bytes first. To find remedies, it runs the pipeline a few more
// times on `history.input()`.
std::vector<PinnedTranspose> pinnedTransposes(const History& history, const Pipeline& pipeline,
                                              const Progress& progress = {});

}  // namespace grapnel
