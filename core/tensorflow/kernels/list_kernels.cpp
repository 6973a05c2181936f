// Kernels of tensor lists, which carry the sequences of loops.

#include <optional>

#include "core/graph/shared_array.h"
#include "core/tensorflow/kernels/kernels.h"
#include "kernels/arrays.h"
#include "kernels/error.h"
#include "kernels/view.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

// A value: each change gives a new list, which shares the other elements.
struct List {
  Dim size = 0;
  Shape elementShape;
  SharedArray<std::optional<Tensor>> elements;
};

Tensor held(List list) { return Tensor::holding(std::make_shared<List>(std::move(list))); }

const List& listOf(const Invocation& call) {
  if (call.inputs[0].dtype() != DType::Variant) fail("its input is no list");
  return *call.inputs[0].data<List>();
}

// The scalar −1 stands for an unknown rank.
Shape shapeIn(const Invocation& call, int input) {
  return call.inputs[input].rank() == 0 ? Shape() : Shape(call.integers(input));
}

Dim checkedSize(double size) {
  constexpr double kLongest = 1 << 26;
  if (size < 0 || size > kLongest) fail("a list cannot have {} elements", size);
  return static_cast<Dim>(size);
}

Dim checkedIndex(const List& list, Dim index) {
  if (index < 0 || index >= list.size) fail("a list of {} has no element {}", list.size, index);
  return index;
}

// An element that was never set reads as zeros.
Tensor elementOf(const Invocation& call, Dim index, int shapeInput) {
  const List& list = listOf(call);
  if (const auto* element = list.elements.find(checkedIndex(list, index));
      element && element->has_value())
    return element->value();
  const Shape shape = unify(list.elementShape, shapeIn(call, shapeInput));
  if (!shape.isComplete()) fail("element {} was never set, and its shape is not known", index);
  return Tensor::filled(call.node.dtype(attr::element_dtype), shape.dims(), 0);
}

void set(List& list, Dim index, const Tensor& element) {
  if (!compatible(list.elementShape, element.dims()))
    fail("the shape {} does not fit a list of {}", toString(element.dims()),
         toString(list.elementShape));
  list.elements.edit(index) = element;
}

Tensors reserve(const Invocation& call) {
  return {held(
      {call.node.is(op::EmptyTensorList) ? 0 : checkedSize(call.scalar(1)), shapeIn(call, 0)})};
}

Tensors fromTensor(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  if (x.rank() == 0) fail("a scalar has no elements to list");
  List list{checkedSize(static_cast<double>(x.dims()[0])), shapeIn(call, 1)};
  for (Dim i = 0; i < list.size; ++i)
    set(list, i, View(x).narrow(0, i, 1).copy().reshaped({x.dims().begin() + 1, x.dims().end()}));
  return {held(std::move(list))};
}

Tensors getItem(const Invocation& call) {
  return {elementOf(call, static_cast<Dim>(call.scalar(1)), 2)};
}

Tensors setItem(const Invocation& call) {
  List list = listOf(call);
  if (call.node.flag(attr::resize_if_index_out_of_bounds))
    list.size = std::max(list.size, checkedSize(call.scalar(1) + 1));
  set(list, checkedIndex(list, static_cast<Dim>(call.scalar(1))), call.inputs[2]);
  return {held(std::move(list))};
}

Tensors pushBack(const Invocation& call) {
  List list = listOf(call);
  set(list, list.size++, call.inputs[1]);
  return {held(std::move(list))};
}

Tensors popBack(const Invocation& call) {
  List list = listOf(call);
  const Tensor last = elementOf(call, --list.size, 1);
  list.elements.edit(list.size).reset();
  return {held(std::move(list)), last};
}

Tensors length(const Invocation& call) {
  return {Tensor::filled(DType::Int32, {}, static_cast<double>(listOf(call).size))};
}

Tensors stack(const Invocation& call) {
  const List& list = listOf(call);
  const bool gathers = call.node.is(op::TensorListGather);
  const int shapeInput = gathers ? 2 : 1;
  const Dims indices = gathers ? call.integers(1) : countingUp(0, list.size);

  Shape shape = unify(list.elementShape, shapeIn(call, shapeInput));
  const auto stored = [&](Dim index) {
    const auto* element = list.elements.find(checkedIndex(list, index));
    return element ? *element : std::nullopt;
  };
  for (const Dim index : indices)
    if (const std::optional<Tensor> element = stored(index)) shape = unify(shape, element->dims());
  if (!shape.isComplete()) fail("the shape of its elements is not known");
  Dims dims = shape.dims();
  dims.insert(dims.begin(), std::ssize(indices));
  const Tensor whole = Tensor::filled(call.node.dtype(attr::element_dtype), dims, 0);
  for (Dim row = 0; row < std::ssize(indices); ++row)
    if (const std::optional<Tensor> element = stored(indices[row]))
      View(whole).narrow(0, row, 1).assign(element->reshaped(Shape(dims).with(0, 1).dims()));
  return {whole};
}

}  // namespace

KernelRows listKernels() {
  return {{{op::EmptyTensorList, op::TensorListReserve}, reserve},
          {{op::TensorListFromTensor}, fromTensor},
          {{op::TensorListGetItem}, getItem},
          {{op::TensorListSetItem}, setItem},
          {{op::TensorListPushBack}, pushBack},
          {{op::TensorListPopBack}, popBack},
          {{op::TensorListLength}, length},
          {{op::TensorListStack, op::TensorListGather}, stack}};
}

}  // namespace grapnel
