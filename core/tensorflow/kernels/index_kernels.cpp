// Kernels that take or give the places of elements.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/tensorflow/kernels/kernels.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// Each row of `indices` names a place within the first dimensions of `dims`.
Dims flatPlaces(const Dims& indices, const Dims& dims, Dim width) {
  if (width < 1 || width > std::ssize(dims))
    fail("its indices do not fit the shape {}", toString(dims));
  Dims places(indices.size() / width);
  for (Dim i = 0; i < std::ssize(indices); ++i) {
    const Dim size = dims[i % width];
    if (indices[i] < 0 || indices[i] >= size)
      fail("the index {} does not lie within dimension {} of {}", indices[i], i % width,
           toString(dims));
    places[i / width] = places[i / width] * size + indices[i];
  }
  return places;
}

Tensors gatherPlaces(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dim width = Shape(call.inputs[1].dims())[-1];
  const Dims places = flatPlaces(call.integers(1), x.dims(), width);
  const Dims rows{product({x.dims().begin(), x.dims().begin() + width}),
                  product({x.dims().begin() + width, x.dims().end()})};
  return {take(x.reshaped(rows), 0, places).reshaped(call.outputDims())};
}

Tensors sparseToDense(const Invocation& call) {
  const Tensor& indices = call.inputs[0];
  const Dims dims = call.integers(1);
  const Dim width = indices.rank() == 2 ? indices.dims()[1] : 1;
  if (width != std::ssize(dims)) fail("its indices do not fit the shape {}", toString(dims));
  const Tensor dense = View(call.inputs[3].reshaped({})).broadcastTo(dims).copy();
  const Dims places = flatPlaces(call.integers(0), dims, width);
  if (call.node.flag("validate_indices") &&
      std::ranges::adjacent_find(places, std::greater_equal()) != places.end())
    fail("its indices are repeated or out of order");
  const Tensor values = View(call.inputs[2]).broadcastTo({std::ssize(places)}).copy();
  for (Dim i = 0; i < std::ssize(places); ++i)
    View(dense.reshaped({dense.size()}))
        .narrow(0, places[i], 1)
        .assign(View(values).narrow(0, i, 1));
  return {dense};
}

Tensors where(const Invocation& call) {
  const Tensor holds = call.inputs[0].cast(DType::Bool);
  const Dims strides = cpu::stridesOf(holds.dims());
  Dims coordinates;
  Dim count = 0;
  for (Dim i = 0; i < holds.size(); ++i) {
    if (holds.data<std::uint8_t>()[i] == 0) continue;
    ++count;
    for (int axis = 0; axis < holds.rank(); ++axis)
      coordinates.push_back(i / strides[axis] % holds.dims()[axis]);
  }
  return {Constant::ofInts(coordinates, {count, holds.rank()}, DType::Int64)->dense()};
}

// Among equals, the first comes first.
Tensors topK(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Dim length = Shape(x.dims())[-1];
  const Dim k = call.inputs.size() > 1 ? static_cast<Dim>(call.scalar(1)) : call.node.integer("k");
  if (x.rank() == 0 || k < 0 || k > length)
    fail("the shape {} has no {} largest", toString(x.dims()), k);
  const bool exact = !isFloating(x.dtype()) && x.dtype() != DType::UInt64;
  const Tensor keys = x.cast(exact ? DType::Int64 : DType::Float64);
  const auto before = [&](Dim a, Dim b) {
    if (exact) return std::pair(keys.data<Dim>()[b], a) < std::pair(keys.data<Dim>()[a], b);
    const auto key = [&](Dim at) {
      return std::isnan(keys.data<double>()[at]) ? HUGE_VAL : keys.data<double>()[at];
    };
    return std::pair(key(b), a) < std::pair(key(a), b);
  };
  Dims places;
  Dims row(x.size() > 0 ? length : 0);
  for (Dim first = 0; first < x.size(); first += length) {
    std::iota(row.begin(), row.end(), first);
    std::partial_sort(row.begin(), row.begin() + k, row.end(), before);
    places.insert(places.end(), row.begin(), row.begin() + k);
  }
  const Shape shape = Shape(x.dims()).with(-1, k);
  const Tensor values = take(x.reshaped({x.size()}), 0, places).reshaped(shape.dims());
  for (Dim& place : places) place %= length;
  return {values, Constant::ofInts(places, shape, DType::Int64)->dense()};
}

}  // namespace

KernelRows indexKernels() {
  return {{"GatherNd", gatherPlaces},
          {"SparseToDense", sparseToDense},
          {"Where", where},
          {"TopK TopKV2", topK}};
}

}  // namespace grapnel
