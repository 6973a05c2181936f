#pragma once

#include "passes/driver/context.h"

namespace grapnel::prune {

// Removes what has no part in the kept outputs.
constexpr Rule kBranch{"prune", "branches", "dead-branch"};
constexpr Rule kUnused{"prune", "unused", "unused"};
constexpr Rule kControl{"prune", "control edges", "idle-control"};
constexpr Rule kIdentity{"prune", "identities", "identity"};
inline constexpr Rule kRules[] = {kBranch, kUnused, kControl, kIdentity};

void run(Context& context);

}  // namespace grapnel::prune
