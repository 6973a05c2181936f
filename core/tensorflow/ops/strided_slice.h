#pragma once

#include <optional>
#include <vector>

#include "core/graph/node.h"

namespace grapnel {

// The elements that a StridedSlice takes along one dimension of its input.
struct SliceRange {
  Dim start = 0;
  Dim stride = 1;
  Dim count = kUnknown;
};

struct StridedSlice {
  std::vector<SliceRange> ranges;
  Shape shape;
};

// Applies the node's five masks to its begin, end and stride vectors, whose values may be unknown.
// Empty where they do not fit the input.
std::optional<StridedSlice> resolveStridedSlice(const Node& node, const Shape& input,
                                                const Dims& begin, const Dims& end,
                                                const Dims& strides);

}  // namespace grapnel
