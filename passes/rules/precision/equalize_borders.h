// Where a layer meets an op that stays in float32, such as a layer norm, no other layer can take a
// scaling back. A multiplication in float32 does.
#pragma once

#include "passes/rules/precision/channel_ties.h"
#include "passes/rules/precision/precision.h"

namespace grapnel::precision {

// Leaves alone the tensors that `ties` lets layers scale, so `calibration` may be from before that.
void equalizeBorders(Context& context, const Narrower& format, const ChannelTies& ties,
                     const Calibration& calibration);

}  // namespace grapnel::precision
