// Ops that make a tensor out of sizes, or out of few values.
#include <algorithm>
#include <random>

#include "core/ops/families.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/view.h"

namespace grapnel::meaning {

namespace {

// Of an integer scalar.
Dim trackedValue(const Inference& inference, const Value& value) {
  if (value.tensor) return Integers{inference.type(*value.tensor).values}.single();
  const std::optional<Dims> own =
      value.constant ? shapes::integersIn(*value.constant) : std::nullopt;
  return Integers{own}.single();
}

void repeatValue(Inference& inference, Dim value) {
  const Dim count = inference.output().shape.elements();
  if (count >= 0 && count <= kMaxTrackedValues) inference.setValues(Dims(count, value));
}

}  // namespace

void infer(const Measure& measure, Inference& inference) {
  const Shape shape = shapes::part(inference.shape(measure.x), measure.first, measure.last);
  inference.set(measure.gives == Measure::Gives::Sizes ? Shape{shape.rank()} : Shape::scalar());
  if (measure.gives == Measure::Gives::Elements) return inference.setValues(Dims{shape.elements()});
  if (shape.hasRank())
    inference.setValues(measure.gives == Measure::Gives::Sizes ? shape.dims() : Dims{shape.rank()});
}

Tensors run(const Measure&, const Execution& at) {
  const TensorType result = resultsOf(at.sketch.graph, at.meaning)[0];
  return {tensorOf(at.required(result.values), result.shape.dims())};
}

void infer(const Range& range, Inference& inference) {
  const Dim start = trackedValue(inference, range.start);
  const Dim step = trackedValue(inference, range.step);
  const Dim span = subtract(trackedValue(inference, range.limit), start);
  const Dim count = larger(ceilDivide(span, step), 0);
  inference.set({count});
  if (count < 0 || count > kMaxTrackedValues) return;
  Dims values(count);
  for (Dim i = 0; i < count; ++i) values[i] = add(start, multiply(i, step));
  inference.setValues(std::move(values));
}

Tensors run(const Range& steps, const Execution& at) {
  return {range(at[steps.start], at[steps.limit], at[steps.step])};
}

void infer(const Fill& fill, Inference& inference) {
  if (!fill.value.tensor && fill.value.constant)
    inference.output().dtype = fill.value.constant->dtype;
  inference.set(fill.sizes.asShape());
  repeatValue(inference, trackedValue(inference, fill.value));
}

Tensors run(const Fill& fill, const Execution& at) {
  return {View(at[fill.value].reshaped({})).broadcastTo(at[fill.sizes]).copy()};
}

void infer(const Expand& expand, Inference& inference) {
  const Shape sizes = expand.sizes.asShape();
  inference.set(expand.isExact ? sizes : broadcast(inference.shape(expand.x), sizes));
  const std::optional<Dims>& values = inference.type(expand.x).values;
  if (values && values->size() == 1) return repeatValue(inference, values->front());
  inference.setValues(values);
}

Tensors run(const Expand& expand, const Execution& at) {
  const Tensor& x = at[expand.x];
  return {View(x)
              .broadcastTo(expand.isExact ? at[expand.sizes]
                                          : broadcastDims(x.dims(), at[expand.sizes]))
              .copy()};
}

void reorder(const Expand& expand, Reorderer& to) {
  Integers sizes = expand.sizes;
  if (sizes.values && std::ssize(*sizes.values) < to.rank())
    sizes.values->insert(sizes.values->begin(), to.rank() - sizes.values->size(), 1);
  to.permute(sizes);
}

void infer(const Tile& tile, Inference& inference) {
  const Shape& x = inference.shape(tile.x);
  std::optional<Dims> dims = tile.counts.values;
  if (!dims) return inference.set(Shape::ofRank(x.rank()));
  for (Dim axis = 0; Dim & dim : *dims) dim = multiply(dim, x[axis++]);
  inference.set(*dims);
}

Tensors run(const Tile& tile, const Execution& at) { return {tiled(at[tile.x], at[tile.counts])}; }

void reorder(const Tile& tile, Reorderer& to) { to.permute(tile.counts); }

void infer(const OneHot& oneHot, Inference& inference) {
  inference.set(shapes::inserted(inference.shape(oneHot.indices), oneHot.axis, oneHot.depth));
}

Tensors run(const OneHot& oneHot, const Execution& at) {
  const auto rank = static_cast<int>(at.resultDims().size());
  Tensor indices = unsqueezed(at[oneHot.indices].cast(DType::Int64), oneHot.axis);
  if (oneHot.negatives == Negatives::CountFromEnd)
    indices = cpu::select(cpu::apply(Pointwise::Less, indices, scalarLike(indices, 0)),
                          indices + static_cast<double>(oneHot.depth), indices);
  Tensors parts;
  for (const Port values : oneHot.values) parts.push_back(at[values].reshaped({at[values].size()}));
  const Tensor offAndOn = join(parts, 0).reshaped({2});
  const Tensor classes = along(tensorOf(countingUp(0, oneHot.depth), {oneHot.depth}),
                               checkedAxis(oneHot.axis, rank), rank);
  return {cpu::select(cpu::apply(Pointwise::Equal, classes, indices), take(offAndOn, 0, {1}),
                      take(offAndOn, 0, {0}))};
}

Tensors run(const Triangle& part, const Execution& at) {
  if (!isKnown(part.diagonal)) fail("its diagonal is no single number");
  return {triangle(at[part.x], part.diagonal, part.upper)};
}

void infer(const SparseToDense& sparse, Inference& inference) {
  inference.set(sparse.sizes.asShape());
}

Tensors run(const SparseToDense& sparse, const Execution& at) {
  const Tensor& indices = at[sparse.indices];
  const Dims dims = at[sparse.sizes];
  const Dim width = indices.rank() == 2 ? indices.dims()[1] : 1;
  if (width != std::ssize(dims)) fail("its indices do not fit the shape {}", toString(dims));
  const Tensor dense = View(at[sparse.filler].reshaped({})).broadcastTo(dims).copy();
  const Dims places = flatPlaces(integersIn(indices), dims, width, Negatives::Fail);
  if (sparse.needsSortedIndices &&
      std::ranges::adjacent_find(places, std::greater_equal()) != places.end())
    fail("its indices are repeated or out of order");
  putRows(dense.reshaped({dense.size()}), places,
          View(at[sparse.values]).broadcastTo({std::ssize(places)}).copy());
  return {dense};
}

void infer(const Draw& draw, Inference& inference) {
  inference.output().dtype = draw.to;
  inference.set(draw.sizes.asShape());
}

Tensors run(const Draw& draw, const Execution& at) {
  if (!draw.isNormal) return {Tensor::random(DType::Float32, at[draw.sizes], 0, 1, at.call.seed)};
  Tensor values(DType::Float32, at[draw.sizes]);
  std::mt19937 generator(at.call.seed);
  std::normal_distribution<float> normal;
  for (float& value : std::span(values.data<float>(), values.size())) value = normal(generator);
  return {values};
}

}  // namespace grapnel::meaning
