#pragma once

#include "core/runtime/kernel.h"

namespace grapnel {

// Null where the runtime cannot run the op.
Kernel findKernel(std::string_view op);
// Without the forms that oneDNN has of them.
std::vector<std::string> opsWithKernels();

KernelRows arithmeticKernels();
KernelRows arrayKernels();
KernelRows indexKernels();
KernelRows layerKernels();
KernelRows listKernels();
KernelRows normKernels();
KernelRows slicingKernels();
KernelRows stateKernels();
Tensors elementwise(const Invocation& call);

}  // namespace grapnel
