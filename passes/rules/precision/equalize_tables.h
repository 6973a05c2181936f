// Engines gather from an int8 table only if it has one scale, which cannot serve rows of unlike
// ranges. So all rows are scaled to one range, and a second lookup gives what scales them back.
#pragma once

#include "passes/rules/precision/integer_plan.h"

namespace grapnel::precision {

void equalizeTables(Context& context, const Narrower& format, const IntegerPlan& plan);

}  // namespace grapnel::precision
