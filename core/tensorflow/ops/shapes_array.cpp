#include <algorithm>
#include <functional>

#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

// The product of `a` over that of `b`, after cancelling the unknown dimensions that they share.
Dim quotient(Dims a, const Dims& b) {
  Dim divisor = 1;
  for (const Dim dim : b) {
    const auto same = dim == kUnknown ? a.end() : std::ranges::find(a, dim);
    if (same == a.end()) {
      divisor = multiply(divisor, dim);
    } else {
      a.erase(same);
    }
  }
  const Dims symbols = [&] {
    Dims unknown;
    std::ranges::remove_copy_if(a, std::back_inserter(unknown), isKnown);
    return unknown;
  }();
  std::erase_if(a, [](Dim dim) { return !isKnown(dim); });
  if (symbols.empty()) return floorDivide(product(a), divisor);
  return isKnown(divisor) && product(a) == divisor ? product(symbols) : kUnknown;
}

void padBy(Inference& at, Dim (*apply)(Dim, Dim)) {
  const Shape input = at.shape(0).hasRank() ? at.shape(0) : Shape::ofRank(at.shape(1)[0]);
  const auto pads = at.values(1);
  if (!pads || std::ssize(*pads) != Dim{2} * input.rank())
    return at.set(Shape::ofRank(input.rank()));
  Dims dims = input.dims();
  for (std::size_t i = 0; i < dims.size(); ++i)
    dims[i] = apply(dims[i], add((*pads)[2 * i], (*pads)[2 * i + 1]));
  at.set(dims);
}

// For each letter of `to`, where it stands in `from`.
std::optional<Dims> permutationBetween(const std::string& from, const std::string& to) {
  Dims axes;
  for (const char letter : to) axes.push_back(static_cast<Dim>(from.find(letter)));
  return from.size() == to.size() && isPermutation(axes) ? std::optional(axes) : std::nullopt;
}

}  // namespace

Shape joined(const Shape& front, const Shape& back) {
  if (!front.hasRank() || !back.hasRank()) return {};
  Dims dims = front.dims();
  dims.insert(dims.end(), back.dims().begin(), back.dims().end());
  return dims;
}

Shape part(const Shape& shape, Dim first, Dim last) {
  if (!shape.hasRank()) return {};
  const auto position = [&](Dim axis) {
    return shape.dims().begin() +
           std::clamp<Dim>(axis < 0 ? axis + shape.rank() : axis, 0, shape.rank());
  };
  return Dims(position(first), std::max(position(first), position(last)));
}

void shapeOf(Inference& at) {
  for (int i = 0; i < at.outputCount(); ++i) {
    at.set(i, {at.shape(i).rank()});
    if (at.shape(i).hasRank()) at.output(i).values = at.shape(i).dims();
  }
}

void sizeOf(Inference& at) {
  scalars(at);
  at.setValues(Dims{at.shape(0).elements()});
}

void rankOf(Inference& at) {
  scalars(at);
  if (at.shape(0).hasRank()) at.setValues(Dims{at.shape(0).rank()});
}

void fill(Inference& at) {
  at.set(at.shapeFromValues(0));
  const Dim count = at.output().shape.elements();
  if (count >= 0 && count <= kMaxTrackedValues) at.setValues(Dims(count, at.scalar(1)));
}

Shape reshaped(const Shape& input, Dims dims) {
  auto open = std::ranges::find(dims, -1);
  // A lone unknown size is as determined as a -1 is.
  if (open == dims.end() && std::ranges::count_if(dims, std::not_fn(isKnown)) == 1 &&
      input.isComplete())
    open = std::ranges::find_if_not(dims, isKnown);
  if (open != dims.end() && input.hasRank()) {
    *open = 1;
    *open = quotient(input.dims(), dims);
  }
  return dims;
}

void reshape(Inference& at) {
  if (const auto dims = at.values(1)) at.set(reshaped(at.shape(0), *dims));
  at.setValues(at.input(0).values);
}

void expandDims(Inference& at) {
  const Shape& input = at.shape(0);
  const Shape wider = joined(input, {1});
  const auto axis = wider.resolveAxis(at.scalar(1));
  if (!axis) return at.set(Shape::ofRank(wider.rank()));
  at.set(joined(joined(part(input, 0, *axis), {1}), part(input, *axis)));
  at.setValues(at.input(0).values);
}

void squeeze(Inference& at) {
  const Shape& input = at.shape(0);
  const Dims& named = at.node().integers("squeeze_dims");
  if (!input.hasRank() || (named.empty() && !input.isComplete())) return;
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto isThis = [&](Dim other) { return input.resolveAxis(other) == axis; };
    if (named.empty() ? input[axis] != 1 : std::ranges::none_of(named, isThis))
      dims.push_back(input[axis]);
  }
  at.set(dims);
  at.setValues(at.input(0).values);
}

void transpose(Inference& at) {
  auto dims = at.values(1);
  if (!dims) return at.set(Shape::ofRank(at.shape(0).rank()));
  for (Dim& dim : *dims) dim = at.shape(0)[dim];
  at.set(*dims);
}

void invertPermutation(Inference& at) {
  at.set(unify({kUnknown}, at.shape(0)));
  const auto axes = at.knownValues(0);
  if (!axes || !isPermutation(*axes)) return;
  Dims inverse(axes->size());
  for (Dim i = 0; i < std::ssize(inverse); ++i) inverse[(*axes)[i]] = i;
  at.setValues(std::move(inverse));
}

void permuteVector(Inference& at) {
  at.set(at.shape(0));
  const auto& values = at.input(0).values;
  const auto axes = permutationBetween(at.node().text("src_format"), at.node().text("dst_format"));
  if (!values || !axes) return;
  const int width = at.shape(0).rank() == 2 ? 2 : 1;
  if (values->size() == axes->size() * width) return at.setValues(permuted(*values, *axes, width));
  // A vector of the spatial dimensions alone: both layouts have those in one order.
  if (parseLayout(at.node().text("src_format")) != Layout::Unknown &&
      parseLayout(at.node().text("dst_format")) != Layout::Unknown)
    at.setValues(values);
}

void mapAxes(Inference& at) {
  at.set(at.shape(0));
  auto values = at.input(0).values;
  const auto axes = permutationBetween(at.node().text("dst_format"), at.node().text("src_format"));
  if (!values || !axes) return;
  for (Dim& axis : *values) axis = Shape(*axes)[axis];
  at.setValues(std::move(values));
}

void pad(Inference& at) { padBy(at, add); }

void unpad(Inference& at) { padBy(at, subtract); }

void tile(Inference& at) {
  auto dims = at.values(1);
  if (!dims) return at.set(Shape::ofRank(at.shape(0).rank()));
  for (Dim i = 0; i < std::ssize(*dims); ++i) (*dims)[i] = multiply((*dims)[i], at.shape(0)[i]);
  at.set(*dims);
}

void oneHot(Inference& at) {
  const Dim axis = at.node().integer("axis") < 0 ? kMaxRank : at.node().integer("axis");
  at.set(joined(joined(part(at.shape(0), 0, axis), {at.scalar(1)}), part(at.shape(0), axis)));
}

void reductionAxesOfBroadcast(Inference& at) {
  at.setAll({kUnknown});
  const auto a = at.knownValues(0);
  const auto b = at.knownValues(1);
  if (!a || !b) return;
  const Dim rank = std::max(std::ssize(*a), std::ssize(*b));
  for (int side = 0; side < 2; ++side) {
    const Shape own = side == 0 ? *a : *b;
    Dims axes;
    for (Dim axis = 0; axis < rank && *a != *b; ++axis)
      if (rank - axis > own.rank() || own[axis - rank] == 1) axes.push_back(axis);
    at.set(side, {std::ssize(axes)});
    at.output(side).values = axes;
  }
}

}  // namespace grapnel::shapes
