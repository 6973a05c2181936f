#pragma once

#include <algorithm>

#include "kernels/tensor.h"

namespace grapnel::reference {

// Calls visit(index, position) for each element of a shape, in row-major order.
template <class Visitor>
void forEachPosition(const Dims& dims, Visitor visit) {
  if (std::ranges::count(dims, 0) > 0) return;
  Dims position(dims.size());
  for (std::int64_t index = 0;; ++index) {
    visit(index, position);
    auto axis = std::ssize(dims) - 1;
    while (axis >= 0 && ++position[axis] == dims[axis]) position[axis--] = 0;
    if (axis < 0) return;
  }
}

// The element of a dense tensor that broadcasting puts at a position.
inline std::int64_t indexAt(const Dims& position, const Dims& dims) {
  const std::size_t missing = position.size() - dims.size();
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    index = index * dims[axis] + (dims[axis] == 1 ? 0 : position[missing + axis]);
  return index;
}

}  // namespace grapnel::reference
