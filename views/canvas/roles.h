#pragma once

#include <unordered_set>
#include <vector>

#include "core/history/history.h"
#include "core/tensorflow/chores.h"
#include "views/step_range.h"

namespace grapnel {

// How a node is drawn. It is settled when the node first appears, so that no step changes it.
enum class Role : std::uint8_t {
  Box,
  // A weight, shown inside the nodes that read it.
  Folded,
  // A pill on its edge. A transpose that a pass added rides by the node that it was added for.
  // Quantizing rides at the source, and other changes of type at the reader.
  RiderAtSource,
  RiderAtReader,
};

// Whether all that the node does is to cast, quantize or dequantize.
bool changesType(const Node& node);

// An edge between two boxes, as it is at one step.
struct Trace {
  Port source;
  // From the source to the reader.
  std::vector<NodeId> riders;
};

class Roles {
 public:
  // For the nodes that one function has at any time in the range.
  Roles(const History& history, int function, StepRange range);

  Role operator[](NodeId id) const { return id < roles_.size() ? roles_[id] : Role::Box; }
  bool rides(NodeId id) const {
    return (*this)[id] == Role::RiderAtSource || (*this)[id] == Role::RiderAtReader;
  }

  Chore choreOf(NodeId id) const;
  // The node itself; for a weight or a rider, the first node downstream that has a box. The network
  // goes before the chores.
  std::optional<NodeId> hostOf(const Graph& graph, NodeId id) const;

  // Follows an input of a box up through the riders on its edge.
  Trace trace(const Graph& graph, const Node& reader, int input) const;

  // Whether it stands for an optional input that is left out, of which nothing is shown.
  bool isLeftOut(NodeId id) const { return leftOut_.contains(id); }

 private:
  void findChoresIn(const History& history, int function, StepRange range);
  void fold(const Node& node);
  void mountIfConverter(const Node& node);
  void castAdded(const Step& step, const Graph& last);
  bool isWeight(const Node& node) const;

  std::vector<Role> roles_;
  std::unordered_set<NodeId> leftOut_;
  std::unordered_set<NodeId> castWeights_;
  Chores chores_;
};

}  // namespace grapnel
