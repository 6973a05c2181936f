#pragma once

#include "passes/driver/context.h"

namespace grapnel::freeze {

// Variable → Read → y   becomes   Const → Identity → y, with the value from the checkpoint.
constexpr Rule kVariable{"freeze", "variables", "freeze-variable"};
// A loop, a branch or a call that only reads variables gets their values, and copies of its
// functions that take values.
constexpr Rule kArguments{"freeze", "functions", "freeze-arguments"};
inline constexpr Rule kRules[] = {kVariable, kArguments};

void run(Context& context);

}  // namespace grapnel::freeze
