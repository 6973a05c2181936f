#pragma once

#include "core/verify/region.h"

namespace grapnel {

struct TrialOptions {
  std::uint32_t seed = 0;
  std::optional<double> tolerance;
  // Whether what it got may be a transpose of what it expected.
  bool inAnyLayout = false;
};

struct ClaimResult : Verdict {
  // What turns the expected tensor into the other.
  Dims permutation;
};

struct RegionTrial {
  std::vector<ClaimResult> claims;
  // The borders whose shapes are open, and those that they were given.
  std::map<std::string, Dims> madeUp;
};

// Runs a region on seeded values at its borders.
RegionTrial tryRegion(const Region& region, const TrialOptions& options);

}  // namespace grapnel
