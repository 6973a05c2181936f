#pragma once

#include "passes/driver/format_passes.h"

namespace grapnel::grouping {

// Split → Conv (→ Bias), for each part → Concat   becomes   one depthwise or grouped Conv (→ Bias)
constexpr Rule kJoin{"join-groups", "groups", "join-groups"};
inline constexpr Rule kRules[] = {kJoin};

// The one convolution that does the work of many.
struct Joined {
  // Without its inputs.
  Node node;
  Tensor filter;
  std::string_view kind;
};

// What the rule needs to know of a format.
struct Ops {
  // They take their data, their filter, and perhaps a bias.
  OpNames convolutions;
  // Along this dimension, the groups' filters are put together. -1 is the last.
  int filterAxis;
  Joined (*join)(const Node& part, Dim groups, Tensor filter);
};

void join(Context& context, const Ops& ops);

// The finding split-convolution, at each node that joins the parts of one.
std::vector<Remark> remarksOn(const Context& context, const Ops& ops);

}  // namespace grapnel::grouping
