#include "core/runtime/kernel.h"

#include "core/ops/table.h"
#include "kernels/error.h"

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

Kernel findKernel(const Op& op) {
  const std::string plain = plainOpName(op.name);
  for (const auto family : {findNetworkKernel, findArithmeticKernel, findArrayKernel})
    if (const Kernel kernel = family(plain)) return kernel;
  return nullptr;
}

}  // namespace grapnel
