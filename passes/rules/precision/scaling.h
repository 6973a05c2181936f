// The edits with which channels are equalized.
#pragma once

#include "kernels/measures.h"
#include "passes/rules/precision/precision.h"

namespace grapnel::precision {

// For a channel that reaches this share of its tensor's range.
double factorFor(double share);
// Whether equalizing gains enough to pay for a multiplication.
bool isWorthAnOp(const ChannelRanges& ranges);
std::string describeSpread(const ChannelRanges& ranges);

// Makes a layer read channels that have been multiplied by `ins`, and multiply its own by `outs`.
// Either may be empty. Gives whether that changes it.
bool scaleLayer(Draft& draft, NodeId id, const std::vector<double>& ins,
                const std::vector<double>& outs);
Port multiplyChannels(Draft& draft, const Narrower& format, std::string_view name, Port x, int axis,
                      const std::vector<double>& factors);
// Renames it, since a name stands for one value in all steps.
void markAsEqualized(Draft& draft, Port tensor);
// Hands the name and the readers of a scaled tensor to the op that `restore` adds.
void scaleBack(Draft& draft, Port scaled, const std::function<Port()>& restore);

}  // namespace grapnel::precision
