#pragma once

// Grappler's layout optimizer, in three phases:
//
//   wrap     x → Conv → y             becomes   x → T → Conv' → T⁻¹ → y
//   extend   T⁻¹ → Relu → y           becomes   T⁻¹ → T → Relu → T⁻¹ → y
//   cancel   x → T⁻¹ → T → y          becomes   x → y

#include "passes/driver/context.h"

namespace grapnel::layout {

constexpr Rule kWrap{"layout", "wrap", "wrap"};
constexpr Rule kExtend{"layout", "extend", "extend"};
constexpr Rule kCancel{"layout", "cancel", "cancel"};
constexpr Rule kCancelAroundPad{"layout", "cancel", "cancel-around-pad"};
inline constexpr Rule kRules[] = {kWrap, kExtend, kCancel, kCancelAroundPad};

void run(Context& context);

}  // namespace grapnel::layout
