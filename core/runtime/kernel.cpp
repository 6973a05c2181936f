#include "core/runtime/kernel.h"

#include "core/ops/inference.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {

Dims Invocation::integers(int input) const {
  const Tensor wide = inputs.at(input).cast(DType::Int64);
  return {wide.data<Dim>(), wide.data<Dim>() + wide.size()};
}

double Invocation::scalar(int input) const {
  if (inputs.at(input).size() != 1)
    fail("{} has the shape {}, and must be one number", node.inputName(input),
         toString(inputs[input].dims()));
  return inputs[input].toDoubles().front();
}

int Invocation::axis(int input, const Tensor& data) const {
  scalar(input);
  return checkedAxis(integers(input).front(), data.rank());
}

std::vector<TensorType> Invocation::infer() const {
  std::vector<TensorType> types;
  Node reader{.op = node.op, .attributes = node.attributes, .outputs = node.outputs};
  for (int i = 0; i < std::ssize(inputs); ++i) {
    TensorType& type =
        types.emplace_back(TensorType{.dtype = inputs[i].dtype(), .shape = inputs[i].dims()});
    if ((type.dtype == DType::Int32 || type.dtype == DType::Int64) &&
        inputs[i].size() <= kMaxTrackedValues)
      type.values = integers(i);
    if (isFloating(type.dtype) && inputs[i].size() <= kMaxTrackedValues)
      type.stored = Constant::of(inputs[i]);
    if (!has(i)) type = {};
    reader.inputs.push_back({0, i});
  }
  Graph graph;
  graph.put(0, std::make_shared<Node>(Node{.outputs = std::move(types)}));
  return inferOutputs(graph, reader);
}

Dims Invocation::outputDims() const {
  const Shape shape = infer().at(0).shape;
  if (!shape.isComplete())
    fail("its attributes and operands do not fit an input of shape {}",
         toString(inputs.at(0).dims()));
  return shape.dims();
}

Layout Invocation::layoutOf(const Tensor& data) const {
  const std::string& format = node.formatName();
  if (node.dataFormat() == Layout::Unknown || std::ssize(format) != data.rank())
    fail("its data has the shape {}, which does not fit the data_format {}", toString(data.dims()),
         format);
  return node.dataFormat();
}

}  // namespace grapnel
