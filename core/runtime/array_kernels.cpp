#include <algorithm>
#include <map>

#include "core/runtime/kernel.h"
#include "kernels/cuda/cuda.h"
#include "kernels/error.h"
#include "kernels/transpose.h"

namespace grapnel {
namespace {

Tensors constant(const Invocation& call) {
  if (!call.node.constant()) fail("it has no value");
  return {call.node.constant()->dense()};
}

Tensors fill(const Invocation& call) {
  return {Tensor::filled(call.inputs[1].dtype(), call.integers(0), call.scalar(1))};
}

Tensors identity(const Invocation& call) { return {call.inputs[0]}; }

Tensors reshape(const Invocation& call) {
  Dims dims = call.integers(1);
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    *open = floorDivide(call.inputs[0].size(), product(dims));
  }
  return {call.inputs[0].reshaped(dims)};
}

Tensors transposeKernel(const Invocation& call) {
  const Tensor& from = call.inputs[0];
  const Dims permutation = call.integers(1);
  const bool valid = std::ssize(permutation) == from.rank() && isPermutation(permutation);
  const auto batch = valid ? asMatrixBatch(from.dims(), permutation) : std::nullopt;
  const std::size_t size = byteSize(from.dtype());
  if (call.device == Device::Cpu || !batch || (size != 2 && size != 4))
    return {transpose(from, permutation)};
  Tensor to(from.dtype(), permuted(from.dims(), permutation));
  const cuda::Job job = cuda::prepareTranspose(from, *batch, to);
  job.run(1);
  job.download();
  return {to};
}

}  // namespace

Kernel findArrayKernel(std::string_view op) {
  static const std::map<std::string_view, Kernel> kKernels = {{"Const", constant},
                                                              {"Fill", fill},
                                                              {"Reshape", reshape},
                                                              {"Identity", identity},
                                                              {"PlaceholderWithDefault", identity},
                                                              {"StopGradient", identity},
                                                              {"_MklToTf", identity},
                                                              {"Transpose", transposeKernel}};
  const auto found = kKernels.find(op);
  return found == kKernels.end() ? nullptr : found->second;
}

}  // namespace grapnel
