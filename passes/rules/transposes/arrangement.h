#pragma once

#include "core/graph/shape.h"

namespace grapnel {

// A Reshape, a Transpose and a Reshape, any of which may be left out.
struct Rearrangement {
  std::optional<Shape> before;
  Dims permutation;
  std::optional<Shape> after;

  int nodes() const { return (before ? 1 : 0) + (permutation.empty() ? 0 : 1) + (after ? 1 : 0); }
};

// Where the elements of a tensor lie after some reshapes and transposes. It splits the dimensions
// into factors, and follows the order of those:
//
//   6×4 → Reshape 2×3×4 → Transpose 4×2×3 → Reshape 4×6     is     (a b)(c) → (c)(a b)
//
// The factors a and b stay together, so one Transpose does the same.
class Arrangement {
 public:
  // The shape has a rank, and no size of 0.
  explicit Arrangement(const Shape& shape);

  void transpose(const Dims& permutation);
  // False where the new dimensions cut across the factors, or sizes are not known to be equal. It
  // is of no use then.
  bool reshape(const Shape& shape);

  // The fewest nodes that do the same. Of two such ways, the one that transposes last, or else
  // first.
  Rearrangement simplest(bool transposeLast) const;

 private:
  using Factors = std::vector<int>;

  // Gives the new factor, which is the inner part.
  int split(int factor, Dim outer);

  Shape source_;
  Shape result_;
  Dims sizes_;
  // The factors of each dimension, outermost first. One of size 1 has none.
  std::vector<Factors> sourceDims_;
  std::vector<Factors> resultDims_;
};

}  // namespace grapnel
