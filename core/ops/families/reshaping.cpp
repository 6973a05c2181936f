// Ops that give their input another shape, order or size.
#include <algorithm>

#include "core/ops/families.h"
#include "core/ops/formulas.h"
#include "kernels/on_device.h"

namespace grapnel::meaning {

namespace {

void reshapeTo(Inference& inference, Port x, Shape shape) {
  inference.set(std::move(shape));
  inference.setValues(inference.type(x).values);
}

// Whether an open size may turn out to be 0, and so stand for the input's size. That would change
// the number of elements and fail, unless a −1 makes up for it or the size is foreign to the input.
bool mayCopyInstead(const Shape& x, const Dims& target, int axis) {
  const Dim size = target[axis];
  if (isKnown(size) || isAtMost(1, size) || isAtMost(x[axis], size)) return false;
  if (isPlainSize(size)) return x[axis] > 0 && std::ranges::count(target, -1) > 0;
  return x.elements() == kUnknown || product(target) != x.elements();
}

Tensors inResultShape(Port x, const Execution& at) { return {at[x].reshaped(at.resultDims())}; }

}  // namespace

void infer(const Identity&, Inference& inference) { shapes::unchanged(inference); }
Tensors run(const Identity& identity, const Execution& at) { return {at[identity.x]}; }

void infer(const Dropout& dropout, Inference& inference) {
  inference.setAll(inference.shape(dropout.x));
}

Tensors run(const Dropout& dropout, const Execution& at) {
  if (dropout.isTraining && at[dropout.isTraining].reshaped({}).toDoubles()[0] != 0)
    fail("its kernel does not train");
  return {at[dropout.x], Tensor::filled(DType::Bool, at[dropout.x].dims(), 1)};
}

void infer(const Reshape& reshape, Inference& inference) {
  if (!reshape.sizes.values) return;
  const Shape& x = inference.shape(reshape.x);
  Dims likely = *reshape.sizes.values;
  for (int axis = 0; reshape.copiesZeros && axis < std::ssize(likely); ++axis)
    if (likely[axis] == 0) likely[axis] = x[axis];
  Dims proven = likely;
  for (int axis = 0; axis < std::ssize(proven); ++axis)
    if ((!isKnown(likely[axis]) && !isAtMost(0, likely[axis])) ||
        (reshape.copiesZeros && mayCopyInstead(x, likely, axis)))
      proven[axis] = kUnknown;
  const bool isAmbiguous = !reshape.infersBesideZero && std::ranges::count(proven, 0) > 0;
  reshapeTo(inference, reshape.x, isAmbiguous ? Shape(proven) : shapes::reshaped(x, proven));
  if (proven != likely) inference.output().presumeShape(shapes::reshaped(x, likely));
}

Tensors run(const Reshape& reshape, const Execution& at) { return inResultShape(reshape.x, at); }

std::optional<Dims> droppedAxes(const Squeeze& squeeze, const Graph& graph) {
  const Shape& x = graph.typeOf(squeeze.x).shape;
  if (squeeze.axes.values != Dims()) return squeeze.axes.known();
  if (!x.isComplete()) return std::nullopt;
  Dims ones = countingUp(0, x.rank());
  std::erase_if(ones, [&](Dim axis) { return x[axis] != 1; });
  return ones;
}

void infer(const Squeeze& squeeze, Inference& inference) {
  reshapeTo(inference, squeeze.x,
            shapes::reduced(inference.shape(squeeze.x), droppedAxes(squeeze, inference.graph()),
                            /*keepsDims=*/false));
}

Tensors run(const Squeeze& squeeze, const Execution& at) { return inResultShape(squeeze.x, at); }

void infer(const Unsqueeze& unsqueeze, Inference& inference) {
  const Shape& x = inference.shape(unsqueeze.x);
  if (!unsqueeze.axes.values || !x.hasRank()) return;
  Dims axes = *unsqueeze.axes.values;
  const Shape wider = Shape::ofRank(x.rank() + std::ssize(axes));
  for (Dim& axis : axes) axis = wider.resolveAxis(axis).value_or(-1);
  std::ranges::sort(axes);
  if (std::ranges::count(axes, -1) > 0 || std::ranges::adjacent_find(axes) != axes.end())
    return inference.set(wider);
  Dims dims = x.dims();
  for (const Dim axis : axes) dims.insert(dims.begin() + axis, 1);
  reshapeTo(inference, unsqueeze.x, dims);
}

Tensors run(const Unsqueeze& unsqueeze, const Execution& at) {
  return inResultShape(unsqueeze.x, at);
}

void infer(const Flatten& flatten, Inference& inference) {
  const Shape& x = inference.shape(flatten.x);
  reshapeTo(inference, flatten.x,
            {flatten.axis == 0 ? 1 : shapes::part(x, 0, flatten.axis).elements(),
             shapes::part(x, flatten.axis).elements()});
}

Tensors run(const Flatten& flatten, const Execution& at) { return inResultShape(flatten.x, at); }

void infer(const Transpose& transpose, Inference& inference) {
  const Shape& x = inference.shape(transpose.x);
  const std::optional<Dims>& order = transpose.order.values;
  if (!order) return inference.set(Shape::ofRank(x.rank()));
  inference.set(transformed(*order, [&](Dim axis) { return x[axis]; }));
}

Tensors run(const Transpose& transpose, const Execution& at) {
  return {transposeOn(at.call.device, at[transpose.x], at[transpose.order])};
}

void infer(const MoveBlocks& move, Inference& inference) {
  const auto [size, layout, toSpace, innermost] = move.blocks;
  const Shape& x = inference.shape(move.x);
  Dims dims{x[0]};
  for (int axis = 1; axis < 4; ++axis) {
    const bool isDepth = axis == channelAxis(layout, 4);
    const Dim factor = isDepth ? multiply(size, size) : size;
    dims.push_back(isDepth == toSpace ? floorDivide(x[axis], factor) : multiply(x[axis], factor));
  }
  inference.set(dims);
}

Tensors run(const MoveBlocks& move, const Execution& at) {
  return {moveBlocks(at[move.x], move.blocks, at.resultDims())};
}

std::optional<ChannelEffect> effectOnChannels(const MoveBlocks& move, const Graph&, int axis) {
  const auto [size, layout, toSpace, innermost] = move.blocks;
  if (!toSpace || innermost || axis != channelAxis(layout, 4)) return std::nullopt;
  return ChannelEffect{.sources = multiply(size, size)};
}

void infer(const MoveBatch& move, Inference& inference) {
  Shape shape = inference.shape(move.x);
  if (!move.blocks.values) return inference.set(Shape::ofRank(shape.rank()));
  const Dims margins = move.margins.values.value_or(Dims());
  for (Dim axis = 1; const Dim block : *move.blocks.values) {
    const Dim both =
        add(shapes::valueAt(margins, 2 * axis - 2), shapes::valueAt(margins, 2 * axis - 1));
    shape = shape.with(axis, move.toBatch ? floorDivide(add(shape[axis], both), block)
                                          : subtract(multiply(shape[axis], block), both));
    ++axis;
  }
  const Dim count = product(*move.blocks.values);
  inference.set(
      shape.with(0, move.toBatch ? multiply(shape[0], count) : floorDivide(shape[0], count)));
}

Tensors run(const MoveBatch& move, const Execution& at) {
  return {(move.toBatch ? spaceToBatch : batchToSpace)(at[move.x], at[move.blocks],
                                                       at[move.margins], at.resultDims())};
}

std::optional<ChannelEffect> effectOnChannels(const MoveBatch& move, const Graph&, int axis) {
  if (!move.blocks.values || axis <= std::ssize(*move.blocks.values)) return std::nullopt;
  return ChannelEffect{.addsZeros = move.toBatch};
}

void infer(const Resize& resize, Inference& inference) { inference.set(resize.result); }

Tensors run(const Resize& resize, const Execution& at) {
  const Tensor& x = at[resize.x];
  const Dims dims = at.resultDims();
  const auto* stretching = std::get_if<Stretching>(&resize.method);
  if (stretching && stretching->isPlain()) return {stretched(x, *stretching, dims)};
  if (stretching)
    return evaluateFormula(at, [&](Composer& to) { return Ports{resizeByTaps(to, resize)}; });
  const auto sampling = std::get<cpu::Sampling>(resize.method);
  // It goes through float32.
  if (!sampling.bilinear && byteSize(x.dtype()) >= sizeof(float) && x.dtype() != DType::Float32)
    fail("its kernel does not take {}", toString(x.dtype()));
  return {cpu::resize(x, dims[1], dims[2], sampling)};
}

std::optional<ChannelEffect> effectOnChannels(const Resize& resize, const Graph&, int axis) {
  const auto* stretching = std::get_if<Stretching>(&resize.method);
  const bool spares = stretching ? stretching->spares(axis) &&
                                       stretching->coordinates != Stretching::Coordinates::Cropped
                                 : axis == 3;
  return spares ? std::optional(ChannelEffect()) : std::nullopt;
}

}  // namespace grapnel::meaning
