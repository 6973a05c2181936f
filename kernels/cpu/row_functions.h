#pragma once

#include <cstdint>
#include <unordered_map>

#include "kernels/pointwise.h"

namespace grapnel::cpu {

// Operands for `count` results. One that repeats is a single value; a unary function has no `b`.
template <class T>
struct Row {
  const T* a;
  const T* b;
  T* y;
  std::int64_t count;
  bool aRepeats;
  bool bRepeats;
  T alpha;
  T beta;
};

struct RowFunction {
  void (*onFloats)(const Row<float>&);
  void (*onDoubles)(const Row<double>&);
  // Null where it is defined on floats only.
  void (*onIntegers)(const Row<std::int64_t>&) = nullptr;
};

const std::unordered_map<Pointwise, RowFunction>& rowFunctions();

}  // namespace grapnel::cpu
