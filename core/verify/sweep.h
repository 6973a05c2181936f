#pragma once

#include <map>

#include "core/graph/model.h"
#include "core/progress.h"
#include "core/verify/agreement.h"

namespace grapnel {

struct RegionVerdict : Verdict {
  // Where the two part, unless they are the same.
  std::string tensor;
};

struct Sweep {
  std::vector<RegionVerdict> outputs;
  // The nodes of the second model that the first has too, on the same inputs.
  int sameNodes = 0;
  // The places where they differ, and were seen to give the same numbers.
  int regions = 0;
  std::map<std::string, Dims> madeUp;
};

// Goes through `got` from its inputs on. Each tensor is found in `expected` by its structure, or is
// held against its namesake there on seeded values; from then on the two count as one. So nothing
// runs but what has changed, and no difference can die out before it is seen.
Sweep sweep(const Model& expected, const Model& got, const std::vector<std::string>& outputs,
            std::uint32_t seed, std::optional<double> tolerance, const Progress& progress);

}  // namespace grapnel
