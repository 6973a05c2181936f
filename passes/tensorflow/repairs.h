#pragma once

#include "passes/driver/context.h"

namespace grapnel::repairs {

// These two change what the model computes, so no pipeline has them unless it is asked to.

// BatchNorm(is_training)   becomes   BatchNorm, on its moving mean and variance.
constexpr Rule kMovingStatistics{"use-moving-statistics", "repair", "moving-statistics"};
inline constexpr Rule kStatisticsRules[] = {kMovingStatistics};
void useMovingStatistics(Context& context);

// A Transpose goes where data crosses from one layout into the other with none, or by a Reshape.
constexpr Rule kMend{"mend-layouts", "repair", "mend-layout"};
inline constexpr Rule kMendRules[] = {kMend};
void mendLayouts(Context& context);

}  // namespace grapnel::repairs
