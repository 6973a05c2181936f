#pragma once

#include <string>
#include <vector>

#include "core/analysis/validate.h"
#include "core/progress.h"
#include "core/runtime/sample_source.h"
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

// Grouped by kind, the gravest first. With samples, also what would make the model err in int8.
std::vector<Finding> lint(const Model& model, const Target& target, const Progress& progress = {},
                          const SampleSource& samples = {});

// Only the errors, without trying their fixes. `defects` are all that the model has.
std::vector<Finding> findErrors(const Model& model, const Target& target,
                                std::span<const Validator::Defect> defects);

// What `lint --json` prints.
std::string toJson(const Model& model, std::span<const Finding> findings);

struct FindingGroup {
  const FindingKind* kind = nullptr;
  std::span<const Finding> findings;
  double bytes = 0;
  bool fixable = false;
};

std::vector<FindingGroup> groupByKind(std::span<const Finding> findings);

}  // namespace grapnel
