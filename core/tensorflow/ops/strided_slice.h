#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/ops/shapes.h"

namespace grapnel {

struct StridedSlice {
  std::vector<SliceRange> ranges;
  Shape shape;
};

// Applies the node's five masks to its begin, end and stride vectors, whose values may be unknown.
// Empty where they do not fit the input.
std::optional<StridedSlice> resolveStridedSlice(const Node& node, const Shape& input,
                                                const Dims& begin, const Dims& end,
                                                const Dims& strides);

// What a Slice or a StridedSlice takes of each dimension. Empty for any other node, and where only
// a run tells.
std::vector<SliceRange> rangesOfSlice(const Graph& graph, const Node& node);

}  // namespace grapnel
