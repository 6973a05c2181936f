#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"

namespace grapnel {

// Whether the node stands for a variable, a table, a queue or the like, which outlasts a run.
bool holdsState(const Node& node);
// The same for all nodes that stand for the same state.
std::string storageOf(const Node& node);
using Storages = std::set<std::string>;

// What one reader does with a variable.
struct VariableUse {
  enum class Role : std::uint8_t { Reads, Relays, Calls, Returns, Writes, Unknown };
  Role role;
  const Node* reader;
  int input;

  // Where a relay or a loop gives the variable out again.
  std::optional<Port> passedOn() const;
};

// Follows the variable through relays and past loops, each of which comes before its readers.
// With `among`, it sees only those nodes.
std::vector<VariableUse> usesOfVariable(const Graph& graph, Port variable,
                                        const NodeSet* among = nullptr);

// Follows state into the functions of a model, which must outlive it.
class StateAnalysis {
 public:
  explicit StateAnalysis(const Model& model);

  const CallGraph& calls() const { return calls_; }
  // What these nodes of the main graph hold, and the functions that they refer to.
  Storages storagesOf(const NodeSet& nodes) const;
  Storages storagesOfCallees(const NodeSet& nodes) const;
  // Whether the variable may be changed through this use, or goes where it cannot be followed.
  bool mayWrite(const VariableUse& use) const;
  // The storages that these nodes of the main graph may change, and which of the nodes do.
  std::map<std::string, std::vector<VariableUse>> writesAmong(const NodeSet& nodes) const;

 private:
  struct ArgumentFate {
    bool written = false;
    std::set<int> results;
  };
  const ArgumentFate& fateOf(int function, int argument) const;

  const Model& model_;
  CallGraph calls_;
  mutable std::map<std::pair<int, int>, ArgumentFate> fates_;
  mutable int depth_ = 0;
};

// Whether callers feed this inner tensor, so that it may not hold what its node computes.
bool isFed(const Graph& graph, Port tensor);

// Those of the loader's initializers that the main graph still has.
std::vector<NodeId> initializersOf(const Model& model);
// What runs when the checkpoint is restored. Empty where the model has no saver left.
NodeSet restoringNodes(const Model& model);

// Savers and initializers are told by what they do, or by grouping only such nodes.
bool savesOrInitializes(const Graph& graph, const Node& node);

}  // namespace grapnel
