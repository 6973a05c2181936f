#pragma once

#include "views/placement/placement.h"

namespace grapnel {

// Cuts a tall drawing into columns, as a newspaper does, so that it is as large as can be in a view
// of this size. One that fits nearly at life size stays as it is. `rowGap` is that of the
// placement.
Placement wrapped(Placement placement, QSizeF view, double rowGap);

}  // namespace grapnel
