#pragma once

#include <vector>

#include "core/graph/node.h"
#include "kernels/device.h"

namespace grapnel {

using Tensors = std::vector<Tensor>;

// One node about to run. It has as many inputs as its op declares.
struct Invocation {
  const Node& node;
  const Tensors& inputs;
  Device device = Device::Cpu;

  // The elements of an integer input.
  Dims integers(int input) const;
  double scalar(int input) const;
};

using Kernel = Tensors (*)(const Invocation&);

// Null where the runtime cannot run the op.
Kernel findKernel(const Op& op);

// The kernels, by family. Each gives null for an op that is not its own.
Kernel findArithmeticKernel(std::string_view op);
Kernel findArrayKernel(std::string_view op);
Kernel findNetworkKernel(std::string_view op);

}  // namespace grapnel
