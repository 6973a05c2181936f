#pragma once

// Conv2D   becomes   _MklNativeConv2D, as TensorFlow renames it just before it runs a graph on
// oneDNN.

#include "passes/driver/context.h"

namespace grapnel::onednn {

constexpr Rule kRename{"onednn", "rename", "onednn-rename"};
inline constexpr Rule kRules[] = {kRename};

void run(Context& context);

}  // namespace grapnel::onednn
