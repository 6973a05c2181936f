#pragma once

#include <span>

#include "core/verify/partial_run.h"
#include "core/verify/region.h"
#include "core/verify/sized_graph.h"

namespace grapnel {

// The values that were last made up for tensors with many readers, by sizes, lowest value and seed.
using Draws = std::map<std::tuple<Port, Dims, double, std::uint32_t>, Tensor>;

struct TrialOptions {
  std::uint32_t seed = 0;
  std::optional<double> tolerance;
  // Whether what it got may be a transpose of what it expected.
  bool inAnyLayout = false;
  // The graph at the usual sizes, and then at others. They infer as they are asked.
  std::span<SizedGraph> sizings;
  // The last resort for the values at the borders.
  PartialRun* partialRun = nullptr;
  Draws* draws = nullptr;
  std::optional<Region::Disturbance> disturbance;
};

struct ClaimResult : Verdict {
  // What turns the expected tensor into the other.
  Dims permutation;
};

struct RegionTrial {
  std::vector<ClaimResult> claims;
  // The borders whose shapes are open, and those that they were given.
  InputShapes madeUp;
};

// Runs a region on seeded values at its borders.
RegionTrial tryRegion(const Region& region, const TrialOptions& options);

}  // namespace grapnel
