#pragma once

#include <string>

#include "passes/pipelines/driver.h"

namespace grapnel {

constexpr int kTraceVersion = 1;

// The JSON that `--trace` writes: each step up to `position`, and each rewrite that was passed
// over.
std::string toTrace(const Optimization& optimization, int position);

}  // namespace grapnel
