#pragma once

#include "passes/driver/context.h"

namespace grapnel::tflite {

// An input or an output with its channels first gets them last, where the user allows that.
constexpr Rule kBorder{"free-io", "border", "channels-last-border"};
inline constexpr Rule kBorderRules[] = {kBorder};
void freeBorders(Context& context);

}  // namespace grapnel::tflite
