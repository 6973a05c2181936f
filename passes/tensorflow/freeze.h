#pragma once

#include "passes/driver/context.h"

namespace grapnel::freeze {

// Variable → Read → y   becomes   Const → Identity → y, with the value from the checkpoint.
constexpr Rule kVariable{"freeze", "variables", "freeze-variable"};
// A loop, a branch or a call that only reads variables gets their values, and copies of its
// functions that take values.
constexpr Rule kArguments{"freeze", "functions", "freeze-arguments"};
// A condition that frozen variables decide becomes a constant, and its If gives way to the branch
// that it takes. What only the other branch writes can then be frozen too.
constexpr Rule kFlag{"freeze", "flags", "freeze-flag"};
inline constexpr Rule kRules[] = {kVariable, kArguments, kFlag};

void run(Context& context);

}  // namespace grapnel::freeze
