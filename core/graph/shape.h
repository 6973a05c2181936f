#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "core/graph/size.h"
#include "kernels/layout.h"

namespace grapnel {

constexpr int kMaxRank = 254;

class Shape {
 public:
  // Of unknown rank.
  Shape() = default;
  // A negative number is unknown.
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

// "?×56×56×64", "batch×(past + 1)", "scalar", or "?" for an unknown rank.
std::string toString(const Shape& shape);
// What still holds away from the graph that made its symbols.
Shape withoutSymbols(const Shape& shape);
// The dimensions as files and JSON spell them, with -1 for unknown.
Dims withMinusOne(const Shape& shape);

}  // namespace grapnel
