#pragma once

#include <algorithm>

#include "core/graph/shape.h"

namespace grapnel::tflite {

// Whether TFLite's SAME puts each window where these margins do, along one dimension. `reach` is
// from a window's first element to its last.
inline bool padsAsSame(Dim size, Dim reach, Dim stride, Dim before, Dim after) {
  if (stride == 1) return isKnown(reach) && before == reach / 2 && after == reach - before;
  const Dim count = ceilDivide(size, stride);
  const Dim missing = subtract(add(multiply(subtract(count, 1), stride), add(reach, 1)), size);
  return isKnown(missing) && before == std::max<Dim>(missing, 0) / 2 &&
         ceilDivide(subtract(add(size, add(before, after)), reach), stride) == count;
}

}  // namespace grapnel::tflite
