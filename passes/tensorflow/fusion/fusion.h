#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "passes/driver/draft.h"

namespace grapnel::fusion {

// A fusion that has been found and not yet made.
struct Fusion {
  // The node by which the rewrite is known.
  NodeId node = 0;
  // All that it replaces or removes: no other fusion may have them.
  std::vector<NodeId> members;
  std::string why;
  std::function<void(Draft&)> edit;
};

// Answers whether one node needs another's result, without walking the whole graph.
class Dependencies {
 public:
  explicit Dependencies(const Graph& graph);

  const std::vector<NodeId>& order() const { return order_; }
  bool needs(const Node& later, const Node& earlier) const;

 private:
  const Graph& graph_;
  std::vector<NodeId> order_;
  std::unordered_map<NodeId, std::size_t> positions_;
};

// Each pattern is matched from its last node.
using Matcher = Match<Fusion> (*)(const Context&, const Dependencies&, const Node& last);

Match<Fusion> matchBias(const Context& context, const Dependencies&, const Node& last);
Match<Fusion> matchBiasAdd(const Context& context, const Dependencies&, const Node& last);
Match<Fusion> matchSqueezeBias(const Context& context, const Dependencies&, const Node& last);
Match<Fusion> matchConvNorm(const Context& context, const Dependencies&, const Node& last);
Match<Fusion> matchNormRelu(const Context& context, const Dependencies&, const Node& relu);
Match<Fusion> matchNormAddRelu(const Context& context, const Dependencies& dependencies,
                               const Node& relu);
Match<Fusion> matchNormGradient(const Context& context, const Dependencies& dependencies,
                                const Node& gradient);

bool isBatchNorm(const Node& node);

// The producer of an input, if that is its first output; else a node that matches nothing.
const Node& mainProducer(const Graph& graph, const Node& node, int input);

// What keeps a node from being part of any fusion.
Obstacle cannotJoin(const Context& context, const Node& node);
// The same, and what keeps its value from vanishing into `reader`.
Obstacle cannotVanish(const Context& context, const Node& node, const Node& reader);
// Whether the two inputs of an Add may differ in shape.
Obstacle broadcasts(const Context& context, const Node& add, int sideInput);

// Turns `node` into a `op` with the attributes of `like` which that op has too.
void become(Node& node, OpName op, const Node& like);

}  // namespace grapnel::fusion
