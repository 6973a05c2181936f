#pragma once

#include "passes/driver/context.h"

namespace grapnel::transposes {

// Converts the ops that the target needs converted, and lets a minimum cut place the transposes.
constexpr Rule kBorder{"layout-minimal", "border", "free-border"};
constexpr Rule kMergeFirst{"layout-minimal", "merge", "minimal-merge"};
constexpr Rule kConvert{"layout-minimal", "convert", "minimal-convert"};
constexpr Rule kFollow{"layout-minimal", "convert", "minimal-follow"};
constexpr Rule kTidy{"layout-minimal", "tidy", "minimal-tidy"};
inline constexpr Rule kMinimalRules[] = {kBorder, kMergeFirst, kConvert, kFollow, kTidy};
void convertMinimally(Context& context);

// `fold-transposes`, which may also switch an op to a layout that the target has a kernel for.
void foldIntoFormats(Context& context);

}  // namespace grapnel::transposes
