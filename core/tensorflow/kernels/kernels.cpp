#include "core/tensorflow/kernels/kernels.h"

#include <unordered_map>

#include "core/tensorflow/ops/ops.h"

namespace grapnel {

namespace {

const std::unordered_map<std::string, Kernel>& kernelsByName() {
  static const auto kByName = [] {
    std::unordered_map<std::string, Kernel> byName;
    for (const auto family :
         {arithmeticKernels, arrayKernels, layerKernels, listKernels, normKernels, stateKernels})
      for (const auto& [names, kernel] : family())
        for (const OpName name : names) byName.emplace(name, kernel);
    return byName;
  }();
  return kByName;
}

}  // namespace

Kernel findKernel(std::string_view op) {
  const auto found = kernelsByName().find(plainOpName(op));
  return found == kernelsByName().end() ? nullptr : found->second;
}

std::vector<std::string> opsWithOwnKernels() { return keysOf(kernelsByName()); }

}  // namespace grapnel
