#pragma once

#include "core/ops/invocation.h"

namespace grapnel {

std::vector<std::string> opsWithOwnKernels();

KernelRows arrayKernels();
KernelRows layerKernels();
KernelRows listKernels();
KernelRows stateKernels();

}  // namespace grapnel
