#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>

#include "kernels/layout.h"
#include "kernels/tensor.h"

namespace grapnel {

// An integer that may be unknown. The values just above kUnknown are symbols: unknown too, but
// equal wherever they recur. They let us prove that two tensors share a batch size.
using Dim = std::int64_t;
constexpr Dim kUnknown = std::numeric_limits<Dim>::min();
constexpr Dim kLowestKnown = kUnknown / 2;
constexpr int kMaxRank = 254;

constexpr bool isKnown(Dim dim) { return dim >= kLowestKnown; }

// A symbol that is shown by this name. Those of one name and one `instance` are equal.
Dim namedDim(const std::string& name, int instance = 0);
// Empty for a size that has no name.
std::string nameOfDim(Dim dim);

// Arithmetic that gives kUnknown for an unknown operand, an overflow or a division by zero.
Dim add(Dim a, Dim b);
Dim subtract(Dim a, Dim b);
Dim multiply(Dim a, Dim b);
Dim floorDivide(Dim a, Dim b);
Dim ceilDivide(Dim a, Dim b);
Dim product(const Dims& dims);
bool allKnown(const Dims& dims);

class Shape {
 public:
  // Of unknown rank.
  Shape() = default;
  // A negative size is unknown.
  Shape(Dims dims);
  Shape(std::initializer_list<Dim> dims) : Shape(Dims(dims)) {}

  static Shape scalar() { return Dims{}; }
  static Shape ofRank(Dim rank);

  bool hasRank() const { return hasRank_; }
  // -1 when unknown.
  int rank() const { return hasRank_ ? static_cast<int>(dims_.size()) : -1; }
  const Dims& dims() const { return dims_; }
  // A negative axis counts from the end; one that is out of range gives kUnknown.
  Dim operator[](Dim axis) const;
  std::optional<int> resolveAxis(Dim axis) const;
  Shape with(Dim axis, Dim size) const;

  bool isComplete() const { return hasRank_ && allKnown(dims_); }
  // An unknown dimension counts as 1, and an unknown rank as none.
  double leastElements() const;
  Dim elements() const { return hasRank_ ? product(dims_) : kUnknown; }

  bool operator==(const Shape&) const = default;

 private:
  Dims dims_;
  bool hasRank_ = false;
};

inline bool isImage(const Shape& shape) { return isImageRank(shape.rank()); }

// What is known of a tensor that has both shapes.
Shape unify(const Shape& a, const Shape& b);
// What is known of a tensor that has one shape or the other.
Shape either(const Shape& a, const Shape& b);
Shape broadcast(const Shape& a, const Shape& b);
bool provablyEqual(const Shape& a, const Shape& b);
bool compatible(const Shape& a, const Shape& b);

// "?×56×56×64", "batch×10", "scalar", or "?" for an unknown rank.
std::string toString(const Shape& shape);
// What still holds away from the graph that made its symbols.
Shape withoutSymbols(const Shape& shape);
// The dimensions as files and JSON spell them, with -1 for unknown.
Dims withMinusOne(const Shape& shape);

}  // namespace grapnel
