#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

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
};

struct RowFunction {
  int operands;
  void (*onFloats)(const Row<float>&);
  void (*onDoubles)(const Row<double>&);
  // Null where it is defined on floats only.
  void (*onIntegers)(const Row<std::int64_t>&) = nullptr;
  bool isTest = false;
};

const std::unordered_map<std::string_view, RowFunction>& rowFunctions();
// Null where there is none of that name.
const RowFunction* findRowFunction(std::string_view name);

}  // namespace grapnel::cpu
