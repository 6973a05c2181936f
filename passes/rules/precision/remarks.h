// What would make a model err in int8, as its samples show.
#pragma once

#include "passes/driver/format_passes.h"
#include "passes/rules/precision/calibration.h"
#include "passes/rules/precision/precision.h"

namespace grapnel::precision {

std::vector<Remark> remarksOn(const Context& context, const Narrower& format);

// "One scale cannot serve both …"; empty unless the node joins tensors of very unlike ranges.
std::string describeMixedRanges(const Graph& graph, const Node& node,
                                const Calibration& calibration);

}  // namespace grapnel::precision
