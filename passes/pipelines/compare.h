#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/analysis/differences.h"
#include "passes/pipelines/driver.h"

namespace grapnel {

struct CompareOptions {
  bool ignoresDevices = false;
  // Attributes whose names start with an underscore.
  bool ignoresHints = false;
  bool operator==(const CompareOptions&) const = default;
};

// One in a series of models, read only when its turn comes.
struct Version {
  // Of what made it.
  std::string name;
  std::function<Model()> read;
};

constexpr std::string_view kRenameRule = "rename";
constexpr std::string_view kChangeRule = "change";

// The differences as steps, with a pass for each later version. In each graph, one step renames and
// one makes the other changes. Only the nodes follow: the result is for showing, not for running.
Optimization compare(Model first, const std::vector<Version>& later, const CompareOptions& options,
                     const Progress& progress = {});

// A node that a step of a comparison redefines.
struct NodeChange {
  const Change& change;
  std::vector<Difference> differences;
};
std::vector<NodeChange> changesOf(const History& comparison, int step);
// What `diff --json` prints.
std::string changesToJson(const History& comparison);

}  // namespace grapnel
