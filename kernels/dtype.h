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
  // These are carried along, and never computed with.
  Float8E5M2,
  Float8E4M3,
  Float8E4M3Uz,
  Float8E4M3B11Uz,
  Float8E5M2Uz,
  Int4,
  UInt4,
  Int2,
  UInt2,
  Float4E2M1,
  // TensorFlow has no numbers for these.
  Float8E8M0,
  Float6E2M3,
  Float6E3M2,
};

// Zero for types whose elements have no fixed size, or are only carried along.
std::size_t byteSize(DType type);
std::string_view toString(DType type);
bool isFloating(DType type);
// Whether the elements are real numbers, which `visitNumeric` accepts.
bool isNumeric(DType type);

}  // namespace grapnel
