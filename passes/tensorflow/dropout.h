#pragma once

#include "passes/driver/context.h"

namespace grapnel::constants {

void removeIdleDropout(Context& context);

}  // namespace grapnel::constants
