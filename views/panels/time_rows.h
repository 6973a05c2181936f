#pragma once

// A profile, summed up in three ways.

#include <string>
#include <vector>

#include "passes/tools/profile.h"

namespace grapnel {

struct TimeRow {
  std::string name;
  // A node's op; what a block is made of.
  std::string detail;
  double milliseconds = 0;
  // Set for a node.
  std::optional<NodeId> node;
  // Its place in the same list, which is earlier; -1 at the top.
  int parent = -1;
};

std::vector<TimeRow> timesByNode(const Profile& profile);
// Each op, over its nodes.
std::vector<TimeRow> timesByOp(const Profile& profile);
// The groups that the canvas has for the model, over their nodes.
std::vector<TimeRow> timesByBlock(const Profile& profile, const Model& model);

}  // namespace grapnel
