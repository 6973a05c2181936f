#pragma once

#include <string_view>
#include <vector>

#include "core/graph/op.h"

namespace grapnel {

// What Grapnel knows about one or more ops, beyond their signatures.
struct OpRow {
  // Separated by spaces.
  std::string_view names;
  Category category;
  ShapeRule inferShapes;
  LayoutFacts layout = {};
};

// oneDNN's `_Mkl` and `_MklNative` ops get the row of the op that they are a form of.
const OpRow* findOpRow(std::string_view name);

// The op that `name` is oneDNN's form of; any other name comes back as it is.
std::string plainOpName(std::string_view name);

std::vector<std::string_view> opsInTable();

// Looks the op up in the signatures that are compiled in.
std::optional<Signature> findRegisteredSignature(std::string_view name);

}  // namespace grapnel
