#include "core/graph/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/graph/transformed.h"

namespace grapnel {
namespace {

template <class Combine>
Shape combined(const Shape& a, const Shape& b, Combine combine) {
  Dims dims(a.dims().size());
  std::ranges::transform(a.dims(), b.dims(), dims.begin(), combine);
  return dims;
}

}  // namespace

Shape::Shape(Dims dims) : dims_(std::move(dims)), hasRank_(dims_.size() <= kMaxRank) {
  if (!hasRank_) dims_.clear();
  for (Dim& dim : dims_)
    if (isKnown(dim) && dim < 0) dim = kUnknown;
}

Shape Shape::ofRank(Dim rank) {
  return rank >= 0 && rank <= kMaxRank ? Shape(Dims(rank, kUnknown)) : Shape();
}

std::optional<int> Shape::resolveAxis(Dim axis) const {
  if (axis >= rank() || axis < -std::ssize(dims_)) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Dim Shape::operator[](Dim axis) const {
  const auto index = resolveAxis(axis);
  return index ? dims_[*index] : kUnknown;
}

double Shape::leastElements() const {
  double total = hasRank_ ? 1 : 0;
  for (const Dim dim : dims_) total *= isKnown(dim) ? static_cast<double>(dim) : 1;
  return total;
}

Shape Shape::with(Dim axis, Dim size) const {
  const auto index = resolveAxis(axis);
  if (!index) return ofRank(rank());
  Dims dims = dims_;
  dims[*index] = size;
  return dims;
}

Shape unify(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.hasRank()) return a.hasRank() ? a : b;
  return combined(
      a, b, [](Dim x, Dim y) { return x == kUnknown || (!isKnown(x) && isKnown(y)) ? y : x; });
}

Shape either(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.hasRank()) return {};
  return combined(a, b, [](Dim x, Dim y) { return x == y ? x : kUnknown; });
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.hasRank() || !b.hasRank()) return {};
  Dims dims(std::max(a.rank(), b.rank()));
  for (int back = 1; back <= std::ssize(dims); ++back)
    dims[dims.size() - back] =
        broadcastDim(back <= a.rank() ? a[-back] : 1, back <= b.rank() ? b[-back] : 1);
  return dims;
}

bool provablyEqual(const Shape& a, const Shape& b) {
  return a.hasRank() && a == b && std::ranges::count(a.dims(), kUnknown) == 0;
}

bool compatible(const Shape& a, const Shape& b) {
  return !a.hasRank() || !b.hasRank() || std::ranges::equal(a.dims(), b.dims(), [](Dim x, Dim y) {
    return x == y || !isKnown(x) || !isKnown(y);
  });
}

std::string toString(const Shape& shape) {
  if (shape.rank() <= 0) return shape.hasRank() ? "scalar" : "?";
  return fmt::format("{}", fmt::join(transformed(shape.dims(), spellFactor), "×"));
}

Shape withoutSymbols(const Shape& shape) { return shape.hasRank() ? withMinusOne(shape) : shape; }

Dims withMinusOne(const Shape& shape) {
  return transformed(shape.dims(), [](Dim dim) { return isKnown(dim) ? dim : -1; });
}

}  // namespace grapnel
