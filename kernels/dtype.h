#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace grapnel {

// Numbered as TensorFlow does, so that a type which is not named here still survives a round trip.
// NOLINTNEXTLINE(performance-enum-size): a file may hold any number.
enum class DType : std::int32_t {
  Unknown = 0,
  Float32,
  Float64,
  Int32,
  UInt8,
  Int16,
  Int8,
  String,
  Complex64,
  Int64,
  Bool,
  QInt8,
  QUInt8,
  QInt32,
  BFloat16,
  QInt16,
  QUInt16,
  UInt16,
  Complex128,
  Float16,
  Resource,
  Variant,
  UInt32,
  UInt64,
};

// Zero for types whose elements have no fixed size.
std::size_t byteSize(DType type);
std::string_view toString(DType type);
bool isFloating(DType type);
// Whether the elements are real numbers, which `visitNumeric` accepts.
bool isNumeric(DType type);

}  // namespace grapnel
