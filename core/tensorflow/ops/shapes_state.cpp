#include <algorithm>
#include <functional>
#include <iterator>
#include <sstream>

#include "core/graph/order.h"
#include "core/tensorflow/ops/shape_rules.h"
#include "names/tensorflow.h"

namespace grapnel::shapes {
namespace {

// The shape of one thing that a handle holds.
Shape contentOf(const Inference& inference, int index = 0) {
  const auto& contents = inference.input(0).contents;
  return index < std::ssize(contents) ? contents[index].shape : Shape();
}

Shape arrayElement(const Inference& inference) {
  return unify(inference.node().attributeOr(attr::element_shape, Shape()), contentOf(inference));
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

void declaredShape(Inference& inference) {
  const auto shape = inference.node().attributeOr(attr::shape, Shape());
  // The first Variable op could not tell a scalar from an unknown shape.
  if (!inference.node().is(op::Variable) || shape.rank() != 0) inference.set(shape);
  inference.output().stored = inference.node().stored;
}

void placeholderWithDefault(Inference& inference) {
  inference.set(inference.node().attributeOr(attr::shape, Shape()));
}

void variableHandle(Inference& inference) {
  scalars(inference);
  inference.output().contents = {{.dtype = inference.node().dtype(attr::dtype),
                                  .shape = inference.node().attributeOr(attr::shape, Shape())}};
  inference.output().stored = inference.node().stored;
}

void readVariable(Inference& inference) {
  // An exported function's callers are not known, but it stores the shapes of its variables.
  const auto stored = inference.node().attributeOr(attr::_output_shapes, std::vector<Shape>());
  inference.set(inference.input(0).contents.empty() && !stored.empty() ? stored.front()
                                                                       : contentOf(inference));
  inference.output().stored = inference.input(0).stored;
}

void gatherFromVariable(Inference& inference) {
  const Dim batchDims = inference.node().integer(attr::batch_dims);
  inference.set(gathered(contentOf(inference), inference.shape(1), batchDims, batchDims));
}

void assign(Inference& inference) {
  inference.set(inference.node().flag(attr::validate_shape)
                    ? unify(inference.shape(0), inference.shape(1))
                    : inference.shape(1));
}

void parallelIdentity(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.forward(i, i);
}

void switchBranches(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.forward(0, i);
}

void merge(Inference& inference) {
  std::optional<TensorType> merged;
  for (int i = 0; i < inference.inputCount(); ++i) {
    // On the first way round a loop, nothing has come back yet.
    if (closesLoop(inference.producer(i)) && inference.producer(i).outputs.empty()) continue;
    merged = merged ? either(*merged, inference.input(i)) : inference.input(i);
  }
  const DType declared = inference.output().dtype;
  if (merged) inference.output() = *merged;
  if (declared != DType::Unknown) inference.output().dtype = declared;
  inference.set(1, Shape::scalar());
}

void queue(Inference& inference) {
  scalars(inference);
  for (const Shape& shape : inference.node().attribute<std::vector<Shape>>(attr::shapes))
    inference.output().contents.push_back({.shape = shape});
}

void dequeue(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) inference.set(i, contentOf(inference, i));
}

void dequeueMany(Inference& inference) {
  const Dim count = inference.node().is(op::QueueDequeueUpToV2) ? kUnknown : inference.scalar(1);
  for (int i = 0; i < inference.outputCount(); ++i)
    inference.set(i, joined({count}, contentOf(inference, i)));
}

void tensorArray(Inference& inference) {
  inference.set({2});
  inference.set(1, Shape::scalar());
  inference.output().contents = {
      {.dtype = inference.node().dtype(attr::dtype),
       .shape = inference.node().attributeOr(attr::element_shape, Shape())}};
}

void tensorArrayRead(Inference& inference) { inference.set(arrayElement(inference)); }

void tensorArrayGather(Inference& inference) {
  inference.set(joined({inference.shape(1)[0]}, arrayElement(inference)));
}

void tensorArrayConcat(Inference& inference) { inference.set(1, {kUnknown}); }

void restore(Inference& inference) {
  const Constant* slices = inference.producer(2).constant();
  for (int i = 0; slices && i < std::min<Dim>(inference.outputCount(), std::ssize(slices->strings));
       ++i)
    if (!slices->strings[i].empty()) inference.set(i, shapeOfSlice(slices->strings[i]));
}

}  // namespace grapnel::shapes
