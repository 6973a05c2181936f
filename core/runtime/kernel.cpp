#include "core/runtime/kernel.h"

#include <sstream>
#include <unordered_map>

#include "core/ops/inference.h"
#include "core/tensorflow/ops/table.h"
#include "kernels/cpu/elementwise.h"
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
  Node reader{.op = node.op, .attributes = node.attributes};
  for (int i = 0; i < std::ssize(inputs); ++i) {
    TensorType& type =
        types.emplace_back(TensorType{.dtype = inputs[i].dtype(), .shape = inputs[i].dims()});
    if ((type.dtype == DType::Int32 || type.dtype == DType::Int64) &&
        inputs[i].size() <= kMaxTrackedValues)
      type.values = integers(i);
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
  const std::string& format = node.text("data_format");
  if (node.dataFormat() == Layout::Unknown || std::ssize(format) != data.rank())
    fail("its data has the shape {}, which does not fit the data_format {}", toString(data.dims()),
         format);
  return node.dataFormat();
}

namespace {

const std::unordered_map<std::string, Kernel>& kernelsByName() {
  static const auto kByName = [] {
    std::unordered_map<std::string, Kernel> byName;
    for (const auto family : {arithmeticKernels, arrayKernels, indexKernels, layerKernels,
                              listKernels, normKernels, slicingKernels, stateKernels}) {
      for (const auto& [names, kernel] : family()) {
        std::istringstream words{std::string(names)};
        for (std::string name; words >> name;) byName.emplace(name, kernel);
      }
    }
    return byName;
  }();
  return kByName;
}

}  // namespace

Kernel findKernel(const Op& op) {
  const std::string plain = plainOpName(op.name);
  if (!op.registered) return nullptr;
  if (const auto found = kernelsByName().find(plain); found != kernelsByName().end())
    return found->second;
  return cpu::isUnary(plain) || cpu::isBinary(plain) ? elementwise : nullptr;
}

std::vector<std::string> opsWithKernels() {
  std::vector<std::string> names;
  for (const auto& [name, kernel] : kernelsByName()) names.push_back(name);
  for (const std::string_view name : opsInTable())
    if (cpu::isUnary(name) || cpu::isBinary(name)) names.emplace_back(name);
  return names;
}

bool hasGpuKernel(const Op& op) {
  return plainOpName(op.name) == "Transpose" ||
         (op.category == Category::Normalization &&
          op.name.find("BatchNorm") != std::string::npos && !op.name.starts_with("Quantized"));
}

}  // namespace grapnel
