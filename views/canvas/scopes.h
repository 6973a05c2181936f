#pragma once

// Cuts a stretch of boxes by their names.

#include <string_view>
#include <vector>

#include "core/graph/node.h"
#include "views/canvas/sequence.h"

namespace grapnel {

// Positions in a Sequence, where most names start alike.
struct BoxRange {
  int first = 0;
  int end = 0;
  // A name scope, or a family such as "conv2_". Empty for one box that is in no scope of its own.
  std::string_view prefix;

  int size() const { return end - first; }
};

// The scopes within `whole`, in order; where there are many, their families. It reorders `whole`
// for that. A scope that a path leaves and comes back to takes in a short detour, and a long one
// parts it.
std::vector<BoxRange> divideByNames(const std::vector<NodePtr>& boxes, Sequence& sequence,
                                    const BoxRange& whole);

// Where the name goes on after the last scope that it shares with the other.
std::size_t afterSharedScopes(std::string_view name, std::string_view other);

}  // namespace grapnel
