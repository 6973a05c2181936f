#pragma once

#include "passes/driver/edit.h"

namespace grapnel::onnx {

// Slices that together take all of a tensor become one Split.
constexpr Rule kSplit{"simplify", "merges", "slices-to-split"};
void simplify(Context& context);

Match<Edit> matchMerge(const Context& context, const Node& node);
Match<Edit> matchSplit(const Context& context, const Node& first);

}  // namespace grapnel::onnx
