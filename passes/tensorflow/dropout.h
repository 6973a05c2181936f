#pragma once

#include "passes/context.h"

namespace grapnel::constants {

void removeIdleDropout(Context& at);

}  // namespace grapnel::constants
