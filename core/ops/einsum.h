#pragma once

#include <map>

#include "core/ops/meaning.h"

namespace grapnel {

// An Einsum's equation, with one letter for each dimension: an ellipsis is spelled out.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
  std::map<char, Dim> sizes;

  // Empty where it is malformed, or does not fit the shapes.
  static std::optional<Equation> of(const meaning::Einsum& einsum, const Graph& graph);
  Dims sizesOf(std::string_view letters) const;
};

}  // namespace grapnel
