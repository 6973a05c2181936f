#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/graph/node.h"

namespace grapnel {

struct CompositeBox;
struct Outline;

// A name scope, in a crowded scope a family such as "conv2_", a run of like blocks, one such
// block, or a section of a crowd. It is convex: no path leaves it and comes back.
struct Group {
  int parent = 0;
  // Identifies it from one diagram to the next. For a scope, it is what the names start with.
  std::string key;
  std::string label;
  // Boxes, in all and when it is open.
  int nodes = 0;
  int parts = 0;
  // The commonest first.
  std::vector<std::pair<const Op*, int>> ops;
  // How many groups have these very ops, this one included.
  int alike = 1;
  // If its parts are all alike, their number.
  int repeats = 0;
  // It is the first block of a run, and the next group holds the others.
  bool standsForRun = false;
  // The composites in it that are attentions.
  int attentions = 0;
  // For a composite, the category of its work.
  std::optional<Category> composite;
};

// The tree of groups of one function. Group 0 is the whole graph; a parent precedes its children.
class Groups {
 public:
  Groups() = default;
  explicit Groups(const Outline& outline);
  // Each becomes a group inside the one that holds its last node.
  void add(const std::vector<CompositeBox>& composites);

  int size() const { return static_cast<int>(groups_.size()); }
  const Group& operator[](int index) const { return groups_[index]; }
  // The innermost.
  int groupOf(NodeId id) const { return id < innermost_.size() ? innermost_[id] : 0; }
  // One box for such a group would say nothing, and neither would a frame around it.
  bool isNearlyAll(int index) const {
    return index == 0 ||
           (groups_[index].repeats == 0 && groups_[index].nodes > groups_[0].nodes * 0.9);
  }
  // The innermost that holds them all.
  int around(const std::set<NodeId>& nodes) const;

  // The keys of the groups to open for an overview that fits one view.
  std::set<std::string> overview() const;

 private:
  friend class GroupsBuilder;

  void recognizeRepeats();

  std::vector<Group> groups_{1};
  std::vector<int> innermost_;
};

}  // namespace grapnel
