#include "core/tensorflow/kernels/kernels.h"

#include <unordered_map>

#include "core/graph/words.h"
#include "core/tensorflow/ops/table.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel {

namespace {

const std::unordered_map<std::string, Kernel>& kernelsByName() {
  static const auto kByName = [] {
    std::unordered_map<std::string, Kernel> byName;
    for (const auto family : {arithmeticKernels, arrayKernels, indexKernels, layerKernels,
                              listKernels, normKernels, slicingKernels, stateKernels}) {
      for (const auto& row : family())
        forEachWord(row.first, [&](std::string_view name) { byName.emplace(name, row.second); });
    }
    return byName;
  }();
  return kByName;
}

}  // namespace

Kernel findKernel(std::string_view op) {
  const std::string plain = plainOpName(op);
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

}  // namespace grapnel
