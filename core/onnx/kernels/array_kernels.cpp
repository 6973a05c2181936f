// Kernels that make tensors, or move their elements about.
#include <algorithm>
#include <numeric>

#include "core/graph/op_reader.h"
#include "core/onnx/kernels/kernels.h"
#include "core/onnx/ops/parameters.h"
#include "core/runtime/operations.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::onnx {

namespace {

Tensors identity(const Invocation& call) { return {call.inputs[0]}; }

Tensors dropout(const Invocation& call) {
  if (call.has(2) && call.scalar(2) != 0) fail("its kernel does not train");
  return {call.inputs[0], Tensor::filled(DType::Bool, call.inputs[0].dims(), 1)};
}

Tensors reshape(const Invocation& call) { return {call.inputs[0].reshaped(call.outputDims())}; }

Tensors measure(const Invocation& call) {
  const TensorType type = call.infer().at(0);
  return {Constant::ofInts(required(type.values, call), type.shape, DType::Int64)->dense()};
}

Tensors fill(const Invocation& call) {
  const auto& value = call.node.attribute<ConstantPtr>("value");
  return {View(value ? value->dense().reshaped({}) : Tensor::filled(DType::Float32, {}, 0))
              .broadcastTo(call.integers(0))
              .copy()};
}

Tensors expand(const Invocation& call) {
  return {View(call.inputs[0])
              .broadcastTo(broadcastDims(call.inputs[0].dims(), call.integers(1)))
              .copy()};
}

Tensors transposeKernel(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  return {transposeOn(call.device, call.inputs[0], *node.reader().permutation(graph, node))};
}

Tensors split(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const int axis = checkedAxis(call.node.integer("axis"), x.rank());
  const auto [graph, node] = call.sketch();
  Tensors parts;
  Dim start = 0;
  for (const Dim count : partsOfSplit(graph, node)) {
    parts.push_back(View(x).narrow(axis, start, count).copy());
    start += count;
  }
  if (start != x.dims()[axis]) fail("its parts do not add up to the shape {}", toString(x.dims()));
  return parts;
}

Tensors slice(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  View view(call.inputs[0]);
  for (int axis = 0; const SliceRange& range : required(sliceRanges(graph, node), call))
    view.narrow(axis++, range.start, range.count, range.stride);
  return {view.copy()};
}

Tensors pad(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  auto [before, after] = required(marginsOfPad(graph, node), call);
  const std::string& mode = node.text("mode");
  const Tensor filler = call.has(2) && call.inputs[2].size() > 0
                            ? call.inputs[2]
                            : Tensor::filled(DType::Float32, {}, node.attribute<float>("value"));
  if (mode == "constant") return {padded(call.inputs[0], before, after, filler)};
  const Dims result = call.outputDims();
  const auto cuts = [](Dims margins) {
    for (Dim& margin : margins) margin = std::min<Dim>(margin, 0);
    return margins;
  };
  Tensor x = padded(call.inputs[0], cuts(before), cuts(after), filler);
  if (Tensor room(x.dtype(), result); room.size() == 0) return {room};
  if (x.size() == 0) fail("it has no elements to repeat");
  for (int axis = 0; axis < x.rank(); ++axis) {
    Dims places(result[axis]);
    for (Dim i = 0; i < result[axis]; ++i)
      places[i] = placeWithin(x.dims()[axis], i - std::max<Dim>(before[axis], 0), mode);
    if (result[axis] != x.dims()[axis]) x = take(x, axis, places);
  }
  return {x};
}

Dim fromTheFront(Dim index, Dim size) {
  if (index < -size || index >= size)
    fail("the index {} does not lie within a dimension of {}", index, size);
  return index < 0 ? index + size : index;
}

Tensors gather(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const int axis = checkedAxis(call.node.integer("axis"), x.rank());
  Dims places = call.integers(1);
  for (Dim& place : places) place = fromTheFront(place, x.dims()[axis]);
  return {take(x, axis, places).reshaped(call.outputDims())};
}

Tensors gatherElements(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dims& dims = call.inputs[1].dims();
  const int along = checkedAxis(call.node.integer("axis"), x.rank());
  if (std::ssize(dims) != x.rank()) fail("its indices have another rank than its data");
  const Dims strides = cpu::stridesOf(x.dims());
  const Dims steps = cpu::stridesOf(dims);
  Dims places = call.integers(1);
  for (Dim i = 0; i < std::ssize(places); ++i) {
    const Dim index = std::exchange(places[i], 0);
    for (int axis = 0; axis < x.rank(); ++axis)
      places[i] +=
          fromTheFront(axis == along ? index : i / steps[axis] % dims[axis], x.dims()[axis]) *
          strides[axis];
  }
  return {take(x.reshaped({x.size()}), 0, places).reshaped(dims)};
}

// The data as a matrix, and the row of it that each row of the indices names.
std::pair<Tensor, Dims> rowsNamed(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dim width = Shape(call.inputs[1].dims())[-1];
  if (width < 1 || width > x.rank() || call.node.integer("batch_dims") != 0)
    fail("its kernel does not take these indices");
  const Dims indices = call.integers(1);
  Dims rows(indices.size() / width);
  for (Dim i = 0; i < std::ssize(indices); ++i)
    rows[i / width] =
        rows[i / width] * x.dims()[i % width] + fromTheFront(indices[i], x.dims()[i % width]);
  const auto middle = x.dims().begin() + width;
  return {x.reshaped({product({x.dims().begin(), middle}), product({middle, x.dims().end()})}),
          rows};
}

Tensors gatherNd(const Invocation& call) {
  const auto [matrix, rows] = rowsNamed(call);
  return {take(matrix, 0, rows).reshaped(call.outputDims())};
}

Tensors scatterNd(const Invocation& call) {
  if (call.node.findAttribute("reduction") && call.node.text("reduction") != "none")
    fail("its kernel takes no reduction");
  const auto [matrix, rows] = rowsNamed(call);
  const Tensor result = View(matrix).copy();
  const Tensor updates = call.inputs[2].reshaped({std::ssize(rows), matrix.dims()[1]});
  for (Dim i = 0; i < std::ssize(rows); ++i)
    View(result).narrow(0, rows[i], 1).assign(View(updates).narrow(0, i, 1));
  return {result.reshaped(call.inputs[0].dims())};
}

Tensors oneHot(const Invocation& call) {
  const Tensor values = call.inputs[2].reshaped({2});
  const Tensor depth = call.inputs[1].cast(DType::Int64).reshaped({});
  const Tensor given = call.inputs[0].cast(DType::Int64);
  const Tensor indices = cpu::select(cpu::apply("Less", given, scalarLike(given, 0)),
                                     cpu::apply("Add", given, depth), given);
  return {cpu::select(hitsOfOneHot(call, indices, call.node.integer("axis")), take(values, 0, {1}),
                      take(values, 0, {0}))};
}

Tensors nonZero(const Invocation& call) {
  const Tensor hits = call.inputs[0].cast(DType::Bool);
  if (hits.rank() == 0) fail("engines disagree on its result for a scalar");
  const Dims strides = cpu::stridesOf(hits.dims());
  Dims places;
  for (int axis = 0; axis < hits.rank(); ++axis)
    for (Dim i = 0; i < hits.size(); ++i)
      if (hits.data<bool>()[i]) places.push_back(i / strides[axis] % hits.dims()[axis]);
  return {Constant::ofInts(places, {hits.rank(), std::ssize(places) / hits.rank()}, DType::Int64)
              ->dense()};
}

Tensors triangle(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  if (x.rank() < 2) fail("its input is no matrix");
  if (x.size() == 0) return {x};
  const Dim diagonal =
      call.has(1) ? static_cast<Dim>(std::clamp(call.scalar(1), -0x1p60, 0x1p60)) : 0;
  const Dim columns = x.dims().back();
  Tensor stays(DType::Bool, {x.dims().end()[-2], columns});
  for (Dim i = 0; i < stays.size(); ++i) {
    const Dim offset = i % columns - i / columns;
    stays.data<bool>()[i] =
        call.node.integer("upper") != 0 ? offset >= diagonal : offset <= diagonal;
  }
  return {cpu::select(stays, x, scalarLike(x, 0))};
}

Tensors moveBlocks(const Invocation& call) {
  const Dims result = call.outputDims();
  const bool toSpace = call.node.is("DepthToSpace");
  const Dim block = call.node.integer("blocksize");
  if (block < 1 || call.inputs[0].rank() != 4)
    fail("it takes 4 dimensions and a block of 1 or more");
  const Dims& spread = toSpace ? result : call.inputs[0].dims();
  const Dims inSpace{spread[0], spread[1], spread[2] / block, block, spread[3] / block, block};
  const Dims intoDepth =
      call.node.text("mode") == "CRD" ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4};
  const Tensor blocks = call.inputs[0].reshaped(toSpace ? permuted(inSpace, intoDepth) : inSpace);
  return {transpose(blocks, toSpace ? inverseOf(intoDepth) : intoDepth).reshaped(result)};
}

Tensors sequence(const Invocation& call) {
  return {Tensor::holding(std::make_shared<Tensors>(call.inputs))};
}

Tensors concatSequence(const Invocation& call) {
  if (call.inputs[0].dtype() != DType::Variant || !call.has(0) ||
      call.inputs[0].data<Tensors>()->empty())
    fail("it has nothing to join");
  Tensors parts = *call.inputs[0].data<Tensors>();
  const bool stacks = call.node.integer("new_axis") != 0;
  const int axis = checkedAxis(call.node.integer("axis"), parts[0].rank() + (stacks ? 1 : 0));
  for (Tensor& part : parts) {
    Dims dims = part.dims();
    if (stacks) dims.insert(dims.begin() + std::min(axis, part.rank()), 1);
    part = part.reshaped(dims);
  }
  return {join(parts, axis)};
}

}  // namespace

KernelRows arrayKernels() {
  return {{"Identity", identity},
          {"Dropout", dropout},
          {"Flatten Reshape Squeeze Unsqueeze", reshape},
          {"Shape Size", measure},
          {"ConstantOfShape", fill},
          {"Range", range},
          {"Expand", expand},
          {"Tile", tile},
          {"Transpose", transposeKernel},
          {"Concat", joinAlongAxis},
          {"Split", split},
          {"Slice", slice},
          {"Pad", pad},
          {"Gather", gather},
          {"GatherElements", gatherElements},
          {"GatherND", gatherNd},
          {"ScatterND", scatterNd},
          {"NonZero", nonZero},
          {"OneHot", oneHot},
          {"Trilu", triangle},
          {"DepthToSpace SpaceToDepth", moveBlocks},
          {"SequenceConstruct", sequence},
          {"ConcatFromSequence", concatSequence}};
}

}  // namespace grapnel::onnx
