#include <algorithm>
#include <functional>
#include <iterator>
#include <sstream>

#include "core/graph/order.h"
#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

TensorType typeOf(DType dtype, Shape shape) {
  TensorType type;
  type.dtype = dtype;
  type.shape = std::move(shape);
  return type;
}

// The shape of one thing that a handle holds.
Shape contentOf(const Inference& at, int index = 0) {
  const auto& contents = at.input(0).contents;
  return index < std::ssize(contents) ? contents[index].shape : Shape();
}

Shape arrayElement(const Inference& at) {
  return unify(at.node().attribute<Shape>("element_shape"), contentOf(at));
}

// A checkpoint's slice is written "8 4 0,2:-": the whole shape, then a start and length for each.
Shape shapeOfSlice(const std::string& text) {
  std::istringstream words(text);
  Dims dims{std::istream_iterator<Dim>(words), std::istream_iterator<Dim>()};
  std::istringstream extents(text.substr(text.rfind(' ') + 1));
  dims.resize(std::ranges::count(text, ':') + 1, kUnknown);
  std::string extent;
  for (std::size_t i = 0; i < dims.size() && std::getline(extents, extent, ':'); ++i)
    if (extent != "-") std::istringstream(extent.substr(extent.find(',') + 1)) >> dims[i];
  return dims;
}

}  // namespace

void constant(Inference& at) {
  const Constant* value = at.node().constant();
  if (!value) return;
  at.set(value->shape);
  at.output().dtype = value->dtype;
  const Dim count = value->shape.elements();
  const bool integral = value->dtype == DType::Int32 || value->dtype == DType::Int64;
  if (!integral || count < 0 || count > kMaxTrackedValues) return;
  const Tensor elements = value->dense().cast(DType::Int64);
  Dims values(elements.data<Dim>(), elements.data<Dim>() + count);
  std::ranges::replace_if(values, std::not_fn(isKnown), kUnknown);
  at.setValues(std::move(values));
}

void declaredShape(Inference& at) {
  const auto& shape = at.node().attribute<Shape>("shape");
  // The first Variable op could not tell a scalar from an unknown shape.
  if (!at.node().is("Variable") || shape.rank() != 0) at.set(shape);
  at.output().stored = at.node().stored;
}

void placeholderWithDefault(Inference& at) { at.set(at.node().attribute<Shape>("shape")); }

void variableHandle(Inference& at) {
  scalars(at);
  at.output().contents = {typeOf(at.node().dtype("dtype"), at.node().attribute<Shape>("shape"))};
  at.output().stored = at.node().stored;
}

void readVariable(Inference& at) {
  // An exported function's callers are not known, but it stores the shapes of its variables.
  const auto& stored = at.node().attribute<std::vector<Shape>>("_output_shapes");
  at.set(at.input(0).contents.empty() && !stored.empty() ? stored.front() : contentOf(at));
  at.output().stored = at.input(0).stored;
}

void gatherFromVariable(Inference& at) {
  const Dim batchDims = at.node().integer("batch_dims");
  at.set(gathered(contentOf(at), at.shape(1), batchDims, batchDims));
}

void assign(Inference& at) {
  at.set(at.node().flag("validate_shape") ? unify(at.shape(0), at.shape(1)) : at.shape(1));
}

void parallelIdentity(Inference& at) {
  for (int i = 0; i < at.outputCount(); ++i) at.forward(i, i);
}

void switchBranches(Inference& at) {
  for (int i = 0; i < at.outputCount(); ++i) at.forward(0, i);
}

void merge(Inference& at) {
  std::optional<TensorType> merged;
  for (int i = 0; i < at.inputCount(); ++i) {
    // On the first way round a loop, nothing has come back yet.
    if (closesLoop(at.producer(i)) && at.producer(i).outputs.empty()) continue;
    merged = merged ? either(*merged, at.input(i)) : at.input(i);
  }
  const DType declared = at.output().dtype;
  if (merged) at.output() = *merged;
  if (declared != DType::Unknown) at.output().dtype = declared;
  at.set(1, Shape::scalar());
}

void queue(Inference& at) {
  scalars(at);
  for (const Shape& shape : at.node().attribute<std::vector<Shape>>("shapes"))
    at.output().contents.push_back(typeOf(DType::Unknown, shape));
}

void dequeue(Inference& at) {
  for (int i = 0; i < at.outputCount(); ++i) at.set(i, contentOf(at, i));
}

void dequeueMany(Inference& at) {
  const Dim count = at.node().is("QueueDequeueUpToV2") ? kUnknown : at.scalar(1);
  for (int i = 0; i < at.outputCount(); ++i) at.set(i, joined({count}, contentOf(at, i)));
}

void tensorArray(Inference& at) {
  at.set({2});
  at.set(1, Shape::scalar());
  at.output().contents = {
      typeOf(at.node().dtype("dtype"), at.node().attribute<Shape>("element_shape"))};
}

void tensorArrayRead(Inference& at) { at.set(arrayElement(at)); }

void tensorArrayGather(Inference& at) { at.set(joined({at.shape(1)[0]}, arrayElement(at))); }

void tensorArrayConcat(Inference& at) { at.set(1, {kUnknown}); }

void restore(Inference& at) {
  const Constant* slices = at.producer(2).constant();
  for (int i = 0; slices && i < std::min<Dim>(at.outputCount(), std::ssize(slices->strings)); ++i)
    if (!slices->strings[i].empty()) at.set(i, shapeOfSlice(slices->strings[i]));
}

}  // namespace grapnel::shapes
