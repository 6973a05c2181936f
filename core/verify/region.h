#pragma once

#include <map>
#include <set>

#include "core/verify/agreement.h"
#include "core/verify/flat_graph.h"

namespace grapnel {

struct Claim {
  Port expected;
  Port got;
};

// The nodes of a flat graph by which some tensors differ: all between them and what both sides
// share.
class Region {
 public:
  // `depth` takes in that many shared nodes too, in case the claims hold only for what those give.
  // With `opensData`, a constant that both sides give a layer as its data is a border too.
  Region(const FlatGraph& flat, std::vector<Claim> claims, int depth, bool opensData = false);

  const Graph& graph() const { return graph_; }
  const std::vector<Claim>& claims() const { return claims_; }
  const std::set<Port>& borders() const { return borders_; }
  // Sizes that weights in it have, which an open size may have to match.
  std::set<Dim> sizesOfWeights() const;
  // Of its transposes, and their inverses.
  std::set<Dims> permutations() const;
  // Of the narrowest type in it.
  double tolerance() const;
  // By how much a rounding to quantized values in it may move a result: one step.
  double stepOf(DType result) const;
  // Why a difference would prove nothing; empty if it would.
  const std::string& gap() const { return gap_; }

  // Gives the value of each tensor that a claim names. Fails where an op does.
  std::map<Port, Tensor> run(std::map<Port, Tensor> values) const;

 private:
  const Graph& graph_;
  std::vector<Claim> claims_;
  std::set<NodeId> inside_;
  std::set<Port> borders_;
  std::string gap_;
};

// Whether a region can hold the node.
bool isComputable(const Node& node);
// Sizes and axes, which random values could not stand for.
bool isIndex(const TensorType& type);

}  // namespace grapnel
