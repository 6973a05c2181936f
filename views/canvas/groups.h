#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "views/canvas/roles.h"

namespace grapnel {

// Nodes whose names start alike: a name scope, or in a crowded scope a family such as "conv2_".
struct Group {
  int parent = 0;
  // What the names start with. It identifies the group from one diagram to the next.
  std::string prefix;
  // Boxes, in all and when it is open.
  int nodes = 0;
  int parts = 0;
  // The commonest first.
  std::vector<std::pair<const Op*, int>> ops;
  // How many groups have these very ops, this one included.
  int alike = 1;
  // If its parts are groups that are all alike, their number.
  int repeats = 0;
};

// The tree of groups of one function. Group 0 is the whole graph; a parent precedes its children.
class Groups {
 public:
  Groups() = default;
  // `boxes` are those nodes of the graph that have one. Their inputs need not be in it.
  Groups(const Graph& graph, std::vector<const Node*> boxes);

  int size() const { return static_cast<int>(groups_.size()); }
  const Group& operator[](int index) const { return groups_[index]; }
  // The innermost.
  int groupOf(NodeId id) const { return id < innermost_.size() ? innermost_[id] : 0; }
  // The part of its prefix that its parent does not have.
  std::string labelOf(int group) const;

  // The prefixes of the groups to open for an overview that fits a few screens.
  std::set<std::string> overview() const;

 private:
  using Nodes = std::span<const Node* const>;

  void divide(const Graph& graph, int group, Nodes nodes, std::vector<Nodes>& members);
  void recognizeRepeats();

  std::vector<Group> groups_{1};
  std::vector<int> innermost_;
};

}  // namespace grapnel
