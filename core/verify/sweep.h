#pragma once

#include <map>
#include <set>

#include "core/graph/model.h"
#include "core/progress.h"
#include "core/verify/agreement.h"
#include "core/verify/sized_graph.h"
#include "core/verify/time_limit.h"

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
  bool timedOut = false;
  InputShapes madeUp;
  // The tensors that differ from their namesakes, where no later op undid that.
  std::set<std::string> faulted;
};

struct SweepOptions {
  std::uint32_t seed = 0;
  std::optional<double> tolerance;
  // The usual shapes of the inputs, and then others.
  std::vector<InputShapes> shapes;
  // An optimizer may have given these names to other values. Such a tensor is excused if a later
  // one agrees, and that one would reveal an error as large as the difference.
  std::set<std::string> reused;
  // Past it, no more regions run.
  std::optional<Deadline> deadline;
};

// Goes through `got` from its inputs on. Each tensor is found in `expected` by its structure, or is
// held against its namesake there on seeded values; from then on the two count as one. So nothing
// runs but what has changed, and no difference can die out before it is seen.
Sweep sweep(const Model& expected, const Model& got, const std::vector<std::string>& outputs,
            const SweepOptions& options, const Progress& progress);

}  // namespace grapnel
