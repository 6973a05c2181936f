#pragma once

#include "core/ops/invocation.h"

namespace grapnel {

// Of the ops that only TensorFlow has; null for any other.
Kernel findKernel(std::string_view op);
std::vector<std::string> opsWithOwnKernels();

KernelRows arithmeticKernels();
KernelRows arrayKernels();
KernelRows layerKernels();
KernelRows listKernels();
KernelRows normKernels();
KernelRows stateKernels();

}  // namespace grapnel
