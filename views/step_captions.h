#pragma once

// What a step comes to, for a list of steps and for playing them.

#include <string>

#include "core/history/history.h"

namespace grapnel {

// "Conv absorbs BatchNormalization", "Pad to NHWC", "9 ops → LayerNormalization".
std::string whatItDoes(const Step& step);

// Whether it only tidies constants or declarations, and leaves the network as it is.
bool isDull(const Step& step);
// Up to so many in a row are shown one by one all the same.
constexpr int kFewDullSteps = 3;

}  // namespace grapnel
