#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/graph/model.h"

namespace grapnel {

// Null once a pass has removed an output of each.
const ModelSignature* firstSignature(const Model& model);

// The Placeholders that the model must be fed: those of its first signature, or else all.
std::vector<Port> modelInputs(const Model& model);
// Those of its first signature, or else the nodes that nothing reads, less savers and initializers.
std::vector<Port> modelOutputs(const Model& model);

// The bytes that the node moves in one run, if it is a Transpose.
double bytesTransposed(const Node& node);

struct Summary {
  std::map<std::string, int> nodesByOp;
  std::map<Category, int> nodesByCategory;
  // Ops with a `data_format`, by its value.
  std::map<std::string, int> nodesByLayout;
  int nodes = 0;
  // Elements of floating-point or quantized constants and variables.
  double parameters = 0;
  double parameterBytes = 0;
  // An unknown dimension counts as 1, which makes the sum a lower bound: it is then open.
  double multiplyAdds = 0;
  double bytesTransposed = 0;
  bool multiplyAddsAreOpen = false;
  bool bytesTransposedAreOpen = false;

  std::string describeMultiplyAdds() const;
  std::string describeTransposed() const;
};

Summary summarize(const Graph& graph);
// Counts the nodes of the main graph. The sums are those of one run: see Totals.
Summary summarize(const Model& model);

// Where the work of the first signature is: the main graph, or, as long as a graph only hands its
// inputs to one function and returns the answer, that function. If all its layers are in the
// branches of one conditional, it is the first branch that has any.
int networkFunction(const Model& model);

// Of one run of a model: what its first signature needs, or else the whole main graph. A function
// counts once for each call, and so do a loop's body and both branches of a conditional.
struct Totals {
  double nodes = 0;
  double bytesTransposed = 0;
  // How many of those transposes have an open size, which counts as 1.
  double openTransposes = 0;

  void add(const Totals& part, double times);
  std::string describeNodes() const;
  std::string describeTransposed() const;
};

// Keeps the totals up to date, at a cost that follows the changes and not the model.
class RunningTotals {
 public:
  explicit RunningTotals(const Model& model);

  const Totals& totals() const { return totals_; }
  // How often one run passes through this node of this function.
  double runsOf(int function, NodeId node) const {
    return idle_.contains(node) ? 0 : functions_[function].runs;
  }

  void declare(const Function& copy);
  // A new node counts if the one that it came from does.
  void derive(NodeId node, NodeId source);
  // Either may be null.
  void replace(int function, const Node* before, const Node* after);

 private:
  struct Account {
    double runs = 0;
    // Without what it calls.
    Totals own;
    std::map<int, int> callsTo;
  };

  void count(int function, const Node& node, int sign);
  void addRuns(int function, double runs);

  CallGraph calls_;
  // The nodes of the main graph that the signature does not need.
  NodeSet idle_;
  std::vector<Account> functions_;
  std::vector<int> ranks_;
  Totals totals_;
};

}  // namespace grapnel
