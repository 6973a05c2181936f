// Kernels that take tensors apart, or put them together.

#include <algorithm>
#include <span>

#include "core/runtime/operations.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/strided_slice.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// An input with `width` values for each dimension of the first.
Dims perDimension(const Invocation& call, int input, int width = 1) {
  Dims values = call.integers(input);
  if (std::ssize(values) != Dim{width} * call.inputs[0].rank())
    fail("its {} does not fit a tensor of shape {}", call.node.inputName(input),
         toString(call.inputs[0].dims()));
  return values;
}

Tensors slice(const Invocation& call) {
  const Dims begin = perDimension(call, 1);
  const Dims sizes = perDimension(call, 2);
  View view(call.inputs[0]);
  for (int axis = 0; axis < std::ssize(begin); ++axis)
    view.narrow(axis, begin[axis],
                sizes[axis] == -1 ? subtract(view.dims()[axis], begin[axis]) : sizes[axis]);
  return {view.copy()};
}

Tensors stridedSlice(const Invocation& call) {
  const bool gradient = call.node.is("StridedSliceGrad");
  const Tensor whole =
      gradient ? Tensor::filled(call.inputs[4].dtype(), call.integers(0), 0) : call.inputs[0];
  const auto resolved = resolveStridedSlice(call.node, whole.dims(), call.integers(1),
                                            call.integers(2), call.integers(3));
  if (!resolved) fail("its indices do not fit the shape {}", toString(whole.dims()));
  View view(whole);
  for (int axis = 0; const SliceRange& range : resolved->ranges)
    view.narrow(axis++, range.start, range.count, range.stride);
  if (!gradient) return {view.copy().reshaped(resolved->shape.dims())};
  view.assign(call.inputs[4].reshaped(view.dims()));
  return {whole};
}

Tensors reverse(const Invocation& call) {
  View view(call.inputs[0]);
  for (const Dim axis : call.integers(1)) {
    const Dim size = view.dims()[checkedAxis(axis, call.inputs[0].rank())];
    view.narrow(axis, size - 1, size, -1);
  }
  return {view.copy()};
}

Tensors pad(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dims paddings = perDimension(call, 1, 2);
  const Tensor filler =
      call.inputs.size() > 2 ? call.inputs[2].reshaped({}) : Tensor::filled(x.dtype(), {}, 0);
  const Tensor padded = View(filler).broadcastTo(call.outputDims()).copy();
  View inside(padded);
  for (Dim axis = 0; axis < x.rank(); ++axis)
    inside.narrow(axis, paddings[2 * axis], x.dims()[axis]);
  inside.assign(x);
  return {padded};
}

// For each place along an axis of the padded tensor, where in the unpadded one it comes from.
Dims mirroredPlaces(const Invocation& call, int axis, Dim size) {
  const Dims paddings = perDimension(call, 1, 2);
  const Dim repeatsEdge = call.node.text("mode") == "SYMMETRIC" ? 1 : 0;
  const auto [before, after] = std::pair(paddings[Dim{2} * axis], paddings[2 * axis + 1]);
  if (std::min(before, after) < 0 ||
      std::max(before, after) > std::max<Dim>(size - 1 + repeatsEdge, 0))
    fail("its paddings do not fit dimension {}", axis);
  Dims places;
  for (Dim i = -before; i < size + after; ++i)
    places.push_back(i < 0 ? -i - repeatsEdge : std::min(i, 2 * size - 2 + repeatsEdge - i));
  return places;
}

Tensors mirrorPad(const Invocation& call) {
  Tensor x = call.inputs[0];
  for (int axis = 0; axis < x.rank(); ++axis)
    x = take(x, axis, mirroredPlaces(call, axis, x.dims()[axis]));
  return {x};
}

Tensors mirrorPadGradient(const Invocation& call) {
  const Dims result = call.outputDims();
  Tensor dy = call.inputs[0];
  for (int axis = 0; axis < dy.rank(); ++axis) {
    if (result.at(axis) == dy.dims()[axis]) continue;
    const Tensor sums =
        Tensor::filled(dy.dtype(), Shape(dy.dims()).with(axis, result[axis]).dims(), 0);
    for (Dim from = 0; const Dim to : mirroredPlaces(call, axis, result[axis])) {
      View sum = View(sums).narrow(axis, to, 1);
      sum.assign(cpu::apply("Add", sum.copy(), View(dy).narrow(axis, from++, 1).copy()));
    }
    dy = sums;
  }
  return {dy};
}

Tensors concat(const Invocation& call) {
  const int count = static_cast<int>(call.inputs.size()) - 1;
  if (count < 1) fail("it has nothing to join");
  const bool axisFirst = call.node.is("Concat");
  const auto parts = std::span(call.inputs).subspan(axisFirst ? 1 : 0, count);
  return {join(parts, call.axis(axisFirst ? 0 : count, parts[0]))};
}

Tensors pack(const Invocation& call) {
  if (call.inputs.empty()) fail("it has nothing to join");
  Dims dims = call.inputs[0].dims();
  const int axis = checkedAxis(call.node.integer("axis"), call.inputs[0].rank() + 1);
  dims.insert(dims.begin() + axis, 1);
  Tensors parts = call.inputs;
  for (Tensor& part : parts) part = part.reshaped(dims);
  return {join(parts, axis)};
}

Tensors split(const Invocation& call) {
  const bool unpacks = call.node.is("Unpack");
  const bool even = call.node.is("Split");
  const Tensor& x = call.inputs[even ? 1 : 0];
  const int axis =
      unpacks ? checkedAxis(call.node.integer("axis"), x.rank()) : call.axis(even ? 0 : 2, x);
  Tensors parts;
  Dim start = 0;
  for (const TensorType& type : call.infer()) {
    const Dim count = unpacks ? 1 : type.shape[axis];
    parts.push_back(View(x).narrow(axis, start, count).copy().reshaped(type.shape.dims()));
    start += count;
  }
  if (start != x.dims()[axis]) fail("its parts do not add up to the shape {}", toString(x.dims()));
  return parts;
}

Tensors gather(const Invocation& call) {
  if (call.node.integer("batch_dims") != 0) fail("its kernel does not take batch_dims");
  const int axis =
      call.inputs.size() > 2 ? call.axis(2, call.inputs[0]) : checkedAxis(0, call.inputs[0].rank());
  return {take(call.inputs[0], axis, call.integers(1)).reshaped(call.outputDims())};
}

Tensors stitch(const Invocation& call) {
  const int count = static_cast<int>(call.inputs.size()) / 2;
  if (count == 0 || call.inputs[count].rank() < call.inputs[0].rank())
    fail("its data does not fit its indices");
  Dims dims(call.inputs[count].dims().begin() + call.inputs[0].rank(),
            call.inputs[count].dims().end());
  dims.insert(dims.begin(), 0);
  Tensors rows;
  Dims positions;
  for (int i = 0; i < count; ++i) {
    dims[0] = call.inputs[i].size();
    rows.push_back(call.inputs[count + i].reshaped(dims));
    std::ranges::copy(call.integers(i), std::back_inserter(positions));
  }
  Dims sources(positions.empty()
                   ? 0
                   : std::clamp<Dim>(std::ranges::max(positions), 0, std::ssize(positions)) + 1,
               -1);
  for (Dim row = 0; row < std::ssize(positions); ++row) {
    if (positions[row] < 0 || positions[row] >= std::ssize(sources)) fail("its indices leave gaps");
    sources[positions[row]] = row;
  }
  return {take(join(rows, 0), 0, sources)};
}

}  // namespace

KernelRows slicingKernels() {
  return {{"Slice", slice},
          {"StridedSlice StridedSliceGrad", stridedSlice},
          {"ReverseV2", reverse},
          {"Pad PadV2", pad},
          {"MirrorPad", mirrorPad},
          {"MirrorPadGrad", mirrorPadGradient},
          {"Concat ConcatV2", concat},
          {"Pack", pack},
          {"Split SplitV Unpack", split},
          {"Gather GatherV2", gather},
          {"DynamicStitch", stitch}};
}

}  // namespace grapnel
