#pragma once

#include <functional>
#include <span>

#include "core/verify/region.h"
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

// The values that were last made up for tensors with many readers, by sizes, lowest value and seed.
using Draws = std::map<std::tuple<Port, Dims, double, std::uint32_t>, Tensor>;

// Whether two tensors also agree if one is a transpose of the other.
enum class Order : bool { Same, Any };

struct TrialOptions {
  std::uint32_t seed = 0;
  std::optional<double> tolerance;
  Order order = Order::Same;
  // The graph at the usual sizes, and then at others. They infer as they are asked.
  std::span<SizedGraph> sizings;
  // The last resort for the values at the borders.
  PartialRun* partialRun = nullptr;
  Draws* draws = nullptr;
  std::optional<Region::Disturbance> disturbance;
};

struct PairVerdict : Verdict {
  // What turns the expected tensor into the other.
  Dims permutation;
};

struct RegionTrial {
  std::vector<PairVerdict> pairs;
  // The borders whose shapes are open, and those that they were given.
  InputShapes madeUp;
  // Whether the first expected tensor had no elements.
  bool isEmpty = false;
};

// Runs a region on seeded values at its borders.
RegionTrial tryRegion(const Region& region, const TrialOptions& options);

}  // namespace grapnel
