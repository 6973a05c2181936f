#pragma once

#include "views/canvas/diagram.h"

namespace grapnel {

// Frames for the boxes that open groups hold directly. No frame covers a box of another group.
std::vector<Frame> frameOpenGroups(const Diagram& diagram);

// The strip along a frame's top, which bears its name and closes it.
QRectF titleOf(const Frame& frame);

}  // namespace grapnel
