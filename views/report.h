#pragma once

#include "core/runtime/bench.h"
#include "passes/pipelines/driver.h"
#include "passes/tools/findings/findings.h"
#include "passes/tools/lab/lab.h"
#include "views/overlay.h"

namespace grapnel {

struct Report {
  std::string title;
  std::shared_ptr<const Optimization> optimization;
  Target target;
  // In the input.
  std::vector<Finding> findings;
  // Either may be absent.
  std::shared_ptr<const BenchReport> timings;
  std::vector<LabReport> lab;
  Notes notes;
};

// One page that needs no other file: findings, steps with a picture of each rule, and timings.
std::string toHtml(const Report& report, const Progress& progress = {});

}  // namespace grapnel
