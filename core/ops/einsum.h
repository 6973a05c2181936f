#pragma once

#include <optional>

#include "core/graph/shape.h"

namespace grapnel {

// An Einsum that comes down to a batch of matrix products, as those of attention do.
struct Contraction {
  // One letter for each dimension.
  std::string left;
  std::string right;
  std::string result;
  // The same letters by their parts: batch × rows × inner, times batch × inner × columns.
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;

  // Empty for an equation with an ellipsis, a diagonal, a sum within one operand, or other ranks.
  static std::optional<Contraction> parse(std::string_view equation, const Shape& a,
                                          const Shape& b);
  Dims sizesOf(std::string_view letters, const Shape& a, const Shape& b) const;
};

}  // namespace grapnel
