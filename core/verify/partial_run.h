#pragma once

#include <functional>

#include "core/verify/sized_graph.h"
#include "core/verify/time_limit.h"

namespace grapnel {

// Runs a flat graph from its inputs, as far as it is asked. Its values fit together where made-up
// ones do not: an index lies within its tensor, and a count is that of its mask.
class PartialRun {
 public:
  // Makes up a tensor that no op can compute.
  using Draw = std::function<Tensor(Port, const TensorType&)>;

  // Both graphs must outlive it.
  PartialRun(const Graph& flat, SizedGraph& sized) : flat_(flat), sized_(sized) {}

  // Fails where an op does, or once all the answers together take too much time or memory.
  const Tensor& valueOf(Port tensor, const Draw& draw);

 private:
  std::vector<Tensor> outputsOf(const Node& node, const Draw& draw);

  const Graph& flat_;
  SizedGraph& sized_;
  std::map<NodeId, std::vector<Tensor>> values_;
  Seconds timeLeft_{8};
  double bytesLeft_ = 1e9;
};

}  // namespace grapnel
