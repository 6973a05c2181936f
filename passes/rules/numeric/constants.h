#pragma once

#include "core/runtime/constant_values.h"
#include "passes/driver/context.h"

namespace grapnel::constants {

// Const → Reshape → y   becomes   Const → y
constexpr Rule kFold{"fold-constants", "constants", "fold-constant"};
// x · mask   becomes   x, where the rate makes the random mask keep everything.
constexpr Rule kDropout{"fold-constants", "dropout", "idle-dropout"};
// x → Sum → Reshape   becomes   x, where the shape stays, as in the gradient of a plain sum.
constexpr Rule kReshape{"fold-constants", "reshapes", "idle-reshape"};
inline constexpr Rule kRules[] = {kFold, kDropout, kReshape};

// In the order of the data. Each node is then shown to `otherwise`, so that a dialect's rules and
// this one feed each other.
void fold(Context& context, const Rule& rule,
          const std::function<void(const Node&)>& otherwise = nullptr);
inline void run(Context& context) { fold(context, kFold); }
void removeIdleReshapes(Context& context);

// Two constants with the same values become one.
constexpr Rule kShare{"share-weights", "weights", "share-weight"};
inline constexpr Rule kShareRules[] = {kShare};
void share(Context& context);

}  // namespace grapnel::constants
