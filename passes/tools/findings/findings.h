#pragma once

#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/progress.h"
#include "passes/driver/finding_kinds.h"
#include "passes/driver/target.h"

namespace grapnel {

struct Finding {
  const FindingKind* kind = nullptr;
  int function = 0;
  NodePtr node;
  std::string message;
  // What it moves needlessly in each run.
  double bytes = 0;
  // Whether the fix for its kind would mend this one.
  bool fixable = false;
};

// Grouped by kind, the gravest first.
std::vector<Finding> lint(const Model& model, const Target& target, const Progress& progress = {});

// Only the errors, without trying their fixes.
std::vector<Finding> findErrors(const Model& model, const Target& target);

struct FindingGroup {
  const FindingKind* kind = nullptr;
  std::span<const Finding> findings;
  double bytes = 0;
  bool fixable = false;
};

std::vector<FindingGroup> groupByKind(std::span<const Finding> findings);

}  // namespace grapnel
