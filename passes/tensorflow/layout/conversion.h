#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "core/graph/op.h"
#include "passes/driver/draft.h"

namespace grapnel::layout {

// The node that goes on an edge so that its two ends can differ in layout.
enum class AdapterKind : std::uint8_t { Transpose, PermuteVector, MapAxes, ReshapeVector };

struct Adapter {
  int port = 0;
  AdapterKind kind = AdapterKind::Transpose;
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

}  // namespace grapnel::layout
