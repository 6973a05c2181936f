#include "core/ops/shapes.h"

#include <algorithm>
#include <functional>

#include "core/graph/op_reader.h"
#include "core/ops/einsum.h"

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

Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims) {
  const auto index = values.resolveAxis(axis);
  if (!index) return Shape::ofRank(joined(part(values, 1), part(indices, batchDims)).rank());
  return joined(joined(part(values, 0, *index), part(indices, batchDims)),
                part(values, *index + 1));
}

Dim floorModulo(Dim a, Dim b) { return subtract(a, multiply(floorDivide(a, b), b)); }

Dim larger(Dim a, Dim b) { return isKnown(a) && isKnown(b) ? std::max(a, b) : kUnknown; }

Dim smaller(Dim a, Dim b) { return isKnown(a) && isKnown(b) ? std::min(a, b) : kUnknown; }

void combineValues(Inference& inference, Calculation calculate) {
  const auto a = inference.values(0);
  const auto b = inference.values(1);
  if (!calculate || !a || !b || a->empty() || b->empty()) return;
  if (inference.shape(0) != inference.shape(1) && a->size() != 1 && b->size() != 1) return;
  Dims result(std::max(a->size(), b->size()));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = calculate((*a)[i % a->size()], (*b)[i % b->size()]);
  inference.setValues(std::move(result));
}

void reduceValues(Inference& inference, Calculation calculate) {
  const auto& values = inference.input(0).values;
  if (!calculate || !values || values->empty()) return;
  Dim result = values->front();
  for (std::size_t i = 1; i < values->size(); ++i) result = calculate(result, (*values)[i]);
  inference.setValues(Dims{result});
}

std::optional<Dims> chainedValues(const Inference& inference, int first, int count) {
  if (count > kMaxTrackedValues) return std::nullopt;
  Dims all;
  for (int i = first; i < first + count; ++i) {
    const auto values = inference.values(i);
    if (!values) return std::nullopt;
    all.insert(all.end(), values->begin(), values->end());
  }
  return all;
}

Dim valueAt(const Dims& values, Dim index) {
  return index >= 0 && index < std::ssize(values) ? values[index] : kUnknown;
}

void takeValues(Inference& inference, const SliceRange& range) {
  const auto& values = inference.input(0).values;
  if (!values || inference.shape(0).rank() != 1 || range.count < 0 ||
      range.count > kMaxTrackedValues)
    return;
  Dims taken(range.count);
  for (Dim i = 0; i < range.count; ++i)
    taken[i] = valueAt(*values, add(range.start, multiply(i, range.stride)));
  inference.setValues(std::move(taken));
}

void scalars(Inference& inference) { inference.setAll(Shape::scalar()); }

void unchanged(Inference& inference) { inference.forward(0, 0); }

void sameAsAll(Inference& inference) {
  Shape shape;
  for (int i = 0; i < inference.inputCount(); ++i) shape = unify(shape, inference.shape(i));
  inference.set(shape);
}

void sizeOf(Inference& inference) {
  scalars(inference);
  inference.setValues(Dims{inference.shape(0).elements()});
}

void constant(Inference& inference) {
  const Constant* value = inference.node().constant();
  if (!value) return;
  inference.set(value->shape);
  inference.output().dtype = value->dtype;
  const Dim count = value->shape.elements();
  const bool integral = value->dtype == DType::Int32 || value->dtype == DType::Int64;
  if (!integral || count < 0 || count > kMaxTrackedValues) return;
  const Tensor elements = value->dense().cast(DType::Int64);
  Dims values(elements.data<Dim>(), elements.data<Dim>() + count);
  std::ranges::replace_if(values, std::not_fn(isKnown), kUnknown);
  inference.setValues(std::move(values));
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

void concatenate(Inference& inference, int first, int count, Dim axis) {
  Shape shape;
  Dim length = 0;
  for (int i = first; i < first + count; ++i) {
    shape = unify(shape, inference.shape(i).with(axis, kUnknown));
    length = add(length, inference.shape(i)[axis]);
  }
  inference.set(shape.with(axis, length));
  if (shape.resolveAxis(axis) == 0) inference.setValues(chainedValues(inference, first, count));
}

void einsum(Inference& inference) {
  std::vector<Shape> operands;
  operands.reserve(inference.inputCount());
  for (int i = 0; i < inference.inputCount(); ++i) operands.push_back(inference.shape(i));
  if (const auto equation =
          Equation::parse(inference.node().reader().equation(inference.node()), operands))
    inference.set(equation->sizesOf(equation->result));
}

void range(Inference& inference) {
  const Dim start = inference.scalar(0);
  const Dim step = inference.scalar(2);
  const Dim span = subtract(inference.scalar(1), start);
  Dim count = step > 0 ? ceilDivide(span, step) : ceilDivide(subtract(0, span), subtract(0, step));
  if (isKnown(count)) count = std::max<Dim>(count, 0);
  inference.set({count});
  if (count < 0 || count > kMaxTrackedValues) return;
  Dims values(count);
  for (Dim i = 0; i < count; ++i) values[i] = add(start, multiply(i, step));
  inference.setValues(std::move(values));
}

}  // namespace grapnel::shapes
