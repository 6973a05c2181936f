#include "core/ops/invocation.h"

#include "core/ops/inference.h"
#include "kernels/arrays.h"
#include "kernels/error.h"

namespace grapnel {

Dims Invocation::integers(int input) const { return integersIn(inputs.at(input)); }

double Invocation::scalar(int input) const {
  if (inputs.at(input).size() != 1)
    fail("{} has the shape {}, and must be one number", node.inputName(input),
         toString(inputs[input].dims()));
  return inputs[input].toDoubles().front();
}

Invocation::Sketch Invocation::sketch() const {
  constexpr NodeId kGiven = 0;
  constexpr NodeId kLeftOut = 1;
  constexpr Dim kLongestList = 4096;
  Sketch sketch{.node = {.name = node.name,
                         .op = node.op,
                         .attributes = node.attributes,
                         .outputs = node.outputs}};
  const bool takesLists =
      node.op->category == Category::Reshaping || node.op->category == Category::Reduction;
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Tensor& input = inputs[i];
    TensorType& type =
        types.emplace_back(TensorType{.dtype = input.dtype(), .shape = input.dims()});
    if ((type.dtype == DType::Int32 || type.dtype == DType::Int64) &&
        input.size() <= kMaxTrackedValues)
      // The lowest numbers stand for unknown ones here, and any of them is as far as an index goes.
      for (Dim& value : type.values.emplace(integers(i))) value = std::max(value, kLowestKnown);
    if (takesLists && isNumeric(type.dtype) && input.rank() <= 1 && input.size() <= kLongestList)
      type.stored = Constant::of(input);
    sketch.node.inputs.push_back(has(i) ? Port{kGiven, i} : Port{kLeftOut, 0});
  }
  sketch.graph.put(kGiven, std::make_shared<Node>(Node{.id = kGiven, .outputs = std::move(types)}));
  sketch.graph.put(kLeftOut, std::make_shared<Node>(Node{.id = kLeftOut, .op = &Op::absent()}));
  return sketch;
}

std::vector<TensorType> Invocation::infer() const {
  const Sketch own = sketch();
  return inferOutputs(own.graph, own.node);
}

Dims Invocation::outputDims() const {
  const Shape shape = infer().at(0).presumed().shape;
  if (!shape.isComplete())
    fail("its attributes and operands do not fit an input of shape {}",
         toString(inputs.at(0).dims()));
  return shape.dims();
}

Layout Invocation::layoutOf(const Tensor& data) const {
  const std::string format = node.formatName();
  if (node.dataFormat() == Layout::Unknown || std::ssize(format) != data.rank())
    fail("its data has the shape {}, which does not fit the data_format {}", toString(data.dims()),
         format);
  return node.dataFormat();
}

}  // namespace grapnel
