#include "core/onnx/kernels/kernels.h"

#include <map>

#include "core/graph/words.h"
#include "core/onnx/ops/departures.h"
#include "kernels/view.h"

namespace grapnel::onnx {

namespace {

const std::map<std::string_view, Kernel>& kernelsByName() {
  static const auto kByName = [] {
    std::map<std::string_view, Kernel> byName;
    for (const auto family : {arithmeticKernels, arrayKernels, layerKernels})
      for (const auto& row : family())
        forEachWord(row.first, [&](std::string_view name) { byName.emplace(name, row.second); });
    return byName;
  }();
  return kByName;
}

}  // namespace

Kernel findKernel(std::string_view op) {
  const auto found = kernelsByName().find(op);
  return found == kernelsByName().end() ? nullptr : found->second;
}

std::vector<std::string_view> opsWithKernels() {
  std::vector<std::string_view> names;
  for (const auto& [name, kernel] : kernelsByName()) names.push_back(name);
  return names;
}

void refuseParameters(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  if (const std::string departure = departureAt(graph, node); !departure.empty())
    fail("{}", departure);
  fail("its parameters do not fit an input of shape {}", toString(call.inputs.at(0).dims()));
}

Tensor padded(const Tensor& x, const Dims& before, const Dims& after, const Tensor& filler) {
  Dims dims = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis)
    dims[axis] = add(dims[axis], add(before[axis], after[axis]));
  if (!Shape(dims).isComplete())
    fail("it takes more away than the shape {} has", toString(x.dims()));
  const Tensor result = View(filler.cast(x.dtype()).reshaped({})).broadcastTo(dims).copy();
  View from(x);
  View to(result);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim count =
        x.dims()[axis] + std::min<Dim>(before[axis], 0) + std::min<Dim>(after[axis], 0);
    if (count <= 0) return result;
    from.narrow(axis, std::max<Dim>(-before[axis], 0), count);
    to.narrow(axis, std::max<Dim>(before[axis], 0), count);
  }
  to.assign(from);
  return result;
}

}  // namespace grapnel::onnx
