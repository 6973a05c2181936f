#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"

// LiteRT's FlatBuffers schema, from the facts that are compiled in.
namespace grapnel::tflite {

struct Field {
  enum class Form : std::uint8_t { Retired, Scalar, String, Scalars, Table, Tables, Union };

  std::string_view name;
  Form form = Form::Retired;
  // Of a scalar, or of the items of a vector of them.
  DType scalar = DType::Unknown;
  // The table or the union that it holds, or the enum that names its numbers.
  std::string_view target;
  std::int64_t usual = 0;
};

struct Table {
  std::string_view name;
  // By slot. The type of a union is in the slot before it.
  std::vector<Field> fields;

  int slotOf(std::string_view field) const;
};

// These three take only names that the schema has.
const Table& tableNamed(std::string_view name);
// Empty for a number that the enum or the union lacks.
std::string_view itemOf(std::string_view enumeration, std::int64_t number);
// −1 for an item that it lacks.
int numberOf(std::string_view enumeration, std::string_view item);

// Between TFLite's numbers for types and Grapnel's. It has no number, −1, for some.
DType typeNumbered(std::int64_t number);
int numberOf(DType dtype);

}  // namespace grapnel::tflite
