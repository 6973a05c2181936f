#pragma once

#include "passes/driver/edit.h"

namespace grapnel::onnx {

constexpr Rule kConstant{"simplify", "constants", "late-constant"};
// Shape → Gather → Concat → Reshape   becomes   Reshape, by a constant in which 0 and −1 stand for
// the open sizes.
constexpr Rule kTarget{"simplify", "constants", "constant-target"};
// x → an op that gives it back as it is → y   becomes   x → y
constexpr Rule kIdle{"simplify", "no-ops", "no-op"};
// Two reshapes, slices, concatenations or casts in a row become one.
constexpr Rule kMerge{"simplify", "merges", "merge-neighbours"};
// Slices that together take all of a tensor become one Split.
constexpr Rule kSplit{"simplify", "merges", "slices-to-split"};
constexpr Rule kDuplicate{"simplify", "duplicates", "duplicate"};
inline constexpr Rule kSimplifyRules[] = {kConstant, kTarget, kIdle, kMerge, kSplit, kDuplicate};
// In rounds, since each rule may open the way for another.
void simplify(Context& context);

// Whether the node gives its first input back as it is.
bool passesOn(const Graph& graph, const Node& node);
Match<Edit> matchMerge(const Context& context, const Node& node);
Match<Edit> matchSplit(const Context& context, const Node& first);

}  // namespace grapnel::onnx
