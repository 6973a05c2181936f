#pragma once

#include "passes/driver/context.h"

namespace grapnel::place {

// Conv2D on /device:GPU:0   becomes   Conv2D on no device, for a target with no GPU.
constexpr Rule kDevice{"place", "devices", "clear-device"};
constexpr Rule kColocation{"place", "colocations", "clear-colocation"};
inline constexpr Rule kRules[] = {kDevice, kColocation};

void run(Context& context);

}  // namespace grapnel::place
