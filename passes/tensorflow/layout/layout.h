// The parts of the pass `layout`, which passes/tensorflow/passes.h describes.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "passes/driver/draft.h"

namespace grapnel::layout {

// The node that goes on an edge so that its two ends can differ in layout.
struct Adapter {
  int port = 0;
  // A Transpose, a DataFormatVecPermute, a DataFormatDimMap, or the Reshape of a vector.
  OpName op;
  int rank = 4;
  DType dtype = DType::Unknown;
};

// All that makes one node work in the other layout, while the rest of the graph sees no change.
struct Conversion {
  NodeId node = 0;
  std::vector<Adapter> inputs;
  std::vector<Adapter> outputs;
  std::vector<Attribute> attributes;
  // Where Grappler would break the graph: how.
  std::string difference;
};

// Inserts the adapters, under Grappler's names, and sets the attributes.
class Converter {
 public:
  Converter(const Graph& graph, Layout into);

  // With `partner`, edges between the two get no adapter, since both ends change.
  void apply(Draft& draft, const Conversion& conversion,
             std::optional<NodeId> partner = std::nullopt);

 private:
  Port addAdapter(Draft& draft, const Node& owner, const Adapter& adapter, Port source,
                  const std::string& prefix, Layout into);
  Port addConstant(Draft& draft, const Node& owner, Port source, std::string name, Node node);
  const Node& permutation(Layout into, int rank);

  const Graph& graph_;
  Layout into_;
  std::unordered_set<NodeId> inLoops_;
  // Thousands of adapters share these few constants and sets of attributes.
  std::map<std::pair<Layout, int>, Node> permutations_;
  std::map<DType, Attributes> transposeAttributes_;
};

// Removes an adapter that a Converter added, with its constant.
void removeAdapter(Draft& draft, const Node& adapter);

// Whether the node is a Transpose or a DataFormat op that turns its input into `layout`.
bool convertsInto(const Graph& graph, const Node& node, Layout layout, int rank);

// Why Grappler would not convert this op at this rank, wherever it stands.
Obstacle checkKernel(const Node& node, int rank);

// What it takes to run the node in the pipeline's layout, read off its row of the op table, or the
// fact that rules it out. Whether that is worth doing is for the caller to say.
Match<Conversion> planConversion(const Context& context, const Node& node);

// The same for an op whose inputs each have an output of their own: only `inputs` are converted.
Match<Conversion> planParallelConversion(const Context& context, const Node& node,
                                         const std::vector<int>& inputs);

// Tells which agnostic ops lie downstream of an op that this pass converted. Only those follow it
// into the new layout.
class Reach {
 public:
  // Nodes from `firstAdded` on are the pass's own.
  Reach(const Graph& graph, NodeId firstAdded, Layout original)
      : graph_(graph), firstAdded_(firstAdded), original_(original) {}

  // Whether the node turns a converted op's result back into the original layout.
  bool convertsBack(const Node& node, int rank) const;
  // Whether such a node feeds this one, directly or through agnostic ops.
  bool reaches(const Node& node, int rank);
  // Whether that holds for this one input, which must be data of that rank.
  bool reachesInput(const Node& node, int input, int rank);
  // Call before converting a node: it changes the answers downstream.
  void forgetFrom(NodeId node);

 private:
  const Graph& graph_;
  NodeId firstAdded_;
  Layout original_;
  // For ranks 4 and 5. Remembered, or a long chain would be walked once for each of its nodes.
  std::array<std::unordered_map<NodeId, bool>, 2> answers_;
};

}  // namespace grapnel::layout
