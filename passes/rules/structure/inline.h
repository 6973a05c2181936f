#pragma once

#include "passes/driver/context.h"

namespace grapnel::inlining {

// x → Call f → y   becomes   x → the nodes of f → Identity → y
constexpr Rule kCall{"inline", "calls", "inline-call"};
inline constexpr Rule kRules[] = {kCall};

constexpr std::size_t kMostNodes = 1'000'000;

void run(Context& context);
// Only these calls and those that they bring, as steps of `rule`.
void inlineCalls(Context& context, const Rule& rule, std::vector<NodeId> round);

}  // namespace grapnel::inlining
