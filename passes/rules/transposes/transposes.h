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

// The same cut with nothing to convert: it moves the graph's own transposes until they cancel.
constexpr Rule kMerge{"fold-transposes", "merge", "merge-transposes"};
constexpr Rule kFormat{"fold-transposes", "push", "transpose-into-format"};
constexpr Rule kPush{"fold-transposes", "push", "push-transpose"};
constexpr Rule kAbsorb{"fold-transposes", "absorb", "absorb-transpose"};
inline constexpr Rule kFoldRules[] = {kMerge, kFormat, kPush, kAbsorb};
void fold(Context& context);

}  // namespace grapnel::transposes
