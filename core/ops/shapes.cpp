#include "core/ops/shapes.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/arrays.h"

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
  // Where both are 0, engines work the size out from the other dimensions.
  return product(a) == 0 && !isKnown(divisor) ? kUnknown : floorDivide(product(a), divisor);
}

Dim less(Dim a, Dim b) {
  if (isAtMost(b, a)) return 0;
  return isAtMost(add(a, 1), b) ? 1 : kUnknown;
}

Dim equal(Dim a, Dim b) {
  if (a == b && a != kUnknown) return 1;
  return less(a, b) == 1 || less(b, a) == 1 ? 0 : kUnknown;
}

// It rounds towards zero.
Dim truncatedQuotient(Dim a, Dim b) {
  if (!isAtMost(0, b)) return kUnknown;
  if (b == 1 || isAtMost(0, a)) return floorDivide(a, b);
  return subtract(floorDivide(larger(a, 0), b), floorDivide(larger(subtract(0, a), 0), b));
}

// A function of one operand does not read the second.
using Calculation = Dim (*)(Dim, Dim);

Calculation calculationOf(Pointwise function) {
  using enum Pointwise;
  switch (function) {
    case Add: return add;
    case Sub: return subtract;
    case Mul: return multiply;
    case FloorDiv: return floorDivide;
    case FloorMod: return floorModulo;
    case Div: return truncatedQuotient;
    case Remainder:
      return [](Dim a, Dim b) {
        return b == 0 ? kUnknown : subtract(a, multiply(truncatedQuotient(a, b), b));
      };
    case Maximum:
    case Or: return larger;
    case Minimum:
    case And: return smaller;
    case Equal: return equal;
    case Less: return less;
    case Greater: return [](Dim a, Dim b) { return less(b, a); };
    case Not: return [](Dim a, Dim) { return subtract(1, a); };
    case Neg: return [](Dim a, Dim) { return subtract(0, a); };
    case Abs: return [](Dim a, Dim) { return isAtMost(0, a) ? a : larger(a, subtract(0, a)); };
    default: return nullptr;
  }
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

Shape inserted(const Shape& shape, Dim axis, Dim size) {
  const Shape wider = joined(shape, {1});
  const auto place = wider.resolveAxis(axis);
  return place ? joined(joined(part(shape, 0, *place), {size}), part(shape, *place))
               : Shape::ofRank(wider.rank());
}

Shape reshaped(const Shape& input, Dims dims) {
  auto open = std::ranges::find(dims, -1);
  // A lone unknown size is as determined as a -1 is.
  if (open == dims.end() && std::ranges::count_if(dims, std::not_fn(isKnown)) == 1 &&
      std::ranges::count(dims, 0) == 0 &&
      (input.isComplete() || std::ranges::count(dims, kUnknown) == 1))
    open = std::ranges::find_if_not(dims, isKnown);
  if (open != dims.end() && input.hasRank()) {
    *open = 1;
    *open = quotient(input.dims(), dims);
  }
  return dims;
}

Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims) {
  const auto index = values.resolveAxis(axis);
  if (!index) return Shape::ofRank(joined(part(values, 1), part(indices, batchDims)).rank());
  return joined(joined(part(values, 0, *index), part(indices, batchDims)),
                part(values, *index + 1));
}

bool canCalculate(Pointwise function) { return calculationOf(function) != nullptr; }

Dim calculate(Pointwise function, const Dims& operands) {
  const Calculation calculation = calculationOf(function);
  if (isUnary(function)) return calculation(operands[0], 0);
  return std::accumulate(operands.begin() + 1, operands.end(), operands[0], calculation);
}

std::optional<Dims> integersIn(const Constant& constant) {
  const Dim count = constant.shape.elements();
  if ((constant.dtype != DType::Int32 && constant.dtype != DType::Int64) || count < 0 ||
      count > kMaxTrackedValues)
    return std::nullopt;
  Dims values = grapnel::integersIn(constant.dense());
  std::ranges::replace_if(values, std::not_fn(isKnown), kUnknown);
  return values;
}

std::optional<Dims> chainedValues(const Inference& inference, std::span<const Port> parts) {
  if (std::ssize(parts) > kMaxTrackedValues) return std::nullopt;
  Dims all;
  for (const Port part : parts) {
    const auto values = valuesOf(inference.type(part));
    if (!values) return std::nullopt;
    all.insert(all.end(), values->begin(), values->end());
  }
  return all;
}

Dim valueAt(const Dims& values, Dim index) {
  return index >= 0 && index < std::ssize(values) ? values[index] : kUnknown;
}

void scalars(Inference& inference) { inference.setAll(Shape::scalar()); }

void unchanged(Inference& inference) { inference.forward(0, 0); }

void sameAsAll(Inference& inference) {
  Shape shape;
  for (int i = 0; i < inference.inputCount(); ++i) shape = unify(shape, inference.shape(i));
  inference.set(shape);
}

void broadcasting(Inference& inference) {
  Shape shape = inference.shape(0);
  for (int i = 1; i < inference.inputCount(); ++i) shape = broadcast(shape, inference.shape(i));
  inference.set(shape);
}

void constant(Inference& inference) {
  const Constant* value = inference.node().constant();
  if (!value) return;
  inference.set(value->shape);
  inference.output().dtype = value->dtype;
  inference.setValues(integersIn(*value));
}

Shape reduced(const Shape& input, const std::optional<Dims>& axes, bool keepsDims) {
  if (!axes || !allKnown(*axes) || !input.hasRank())
    return keepsDims ? Shape::ofRank(input.rank()) : Shape();
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool goes =
        std::ranges::any_of(*axes, [&](Dim named) { return input.resolveAxis(named) == axis; });
    if (!goes || keepsDims) dims.push_back(goes ? 1 : input[axis]);
  }
  return dims;
}

}  // namespace grapnel::shapes
