#pragma once

#include <span>

#include "core/verify/partial_run.h"
#include "core/verify/region.h"
#include "core/verify/sized_graph.h"

namespace grapnel {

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
