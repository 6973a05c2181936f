#pragma once

#include "passes/context.h"

namespace grapnel::freeze {

// Variable → Read → y   becomes   Const → Identity → y, with the value from the checkpoint.
constexpr Rule kVariable{"freeze", "variables", "freeze-variable"};
inline constexpr Rule kRules[] = {kVariable};

void run(Context& at);

}  // namespace grapnel::freeze
