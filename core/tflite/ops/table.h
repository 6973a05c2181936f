#pragma once

#include "core/ops/op_table.h"

namespace grapnel::tflite {

// The schema does not name an op's inputs.
struct InputName {
  constexpr InputName(const char* name, Argument::Arity arity = Argument::Arity::Declared)
      : name(name), arity(arity) {}

  const char* name;
  Argument::Arity arity;
};

struct Row : OpRow {
  std::initializer_list<InputName> inputs;
  // The name of its table of options, less "Options".
  std::string_view options;
};

const OpTable<Row>& opTable();

}  // namespace grapnel::tflite
