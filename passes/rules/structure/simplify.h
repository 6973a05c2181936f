#pragma once

#include "passes/driver/edit.h"

// The rules of `simplify` that all formats share.
namespace grapnel {

namespace simplifying {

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

}  // namespace simplifying

// Bypasses each node that gives an input back as it is: identities, x + 0, x · 1 and the like.
void removeNoOps(Context& context, const Rule& rule);

// Of the nodes that do the same to the same inputs and that `mayMerge` allows, only the first
// stays.
void mergeDuplicates(Context& context, const Rule& rule, bool (*mayMerge)(const Node&));

// Reshape → Reshape   becomes   Reshape, or nothing. `reshapes` tells the nodes that count as one.
Match<Edit> mergeReshapes(const Context& context, const Node& first, const Node& second,
                          bool (*reshapes)(const Graph&, const Node&));

// A step in which the node that follows does the work of both.
Edit merging(const Node& first, const Node& second, const Blueprint& both);

}  // namespace grapnel
