#pragma once

#include <map>
#include <string>
#include <vector>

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
// inputs to one function and returns the answer, that function.
int networkFunction(const Model& model);

}  // namespace grapnel
