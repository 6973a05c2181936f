#pragma once

#include "passes/driver/context.h"

// The rules of `simplify` that each format fills with its own ops.
namespace grapnel::simplifying {

constexpr Rule kConstant{"simplify", "constants", "late-constant"};
// Shape → Gather → Concat → Reshape   becomes   Reshape, by a constant in which 0 and −1 stand for
// the open sizes.
constexpr Rule kTarget{"simplify", "constants", "constant-target"};
// x → an op that gives it back as it is → y   becomes   x → y
constexpr Rule kIdle{"simplify", "no-ops", "no-op"};
// Two reshapes, slices, concatenations or casts in a row become one.
constexpr Rule kMerge{"simplify", "merges", "merge-neighbours"};
constexpr Rule kDuplicate{"simplify", "duplicates", "duplicate"};

void foldConstantsAndTargets(Context& context);
// Until a round takes no step, since each rule may open the way for another.
void inRounds(const Context& context, const std::function<void()>& round);

}  // namespace grapnel::simplifying
