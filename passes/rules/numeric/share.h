#pragma once

#include "passes/driver/context.h"

namespace grapnel::sharing {

// Two constants with the same values become one.
constexpr Rule kShare{"share-weights", "weights", "share-weight"};
inline constexpr Rule kRules[] = {kShare};

// Smaller ones stay beside their readers, where they make a clearer drawing and cost little.
constexpr std::size_t kFewestBytes = 512;

void run(Context& context);

}  // namespace grapnel::sharing
