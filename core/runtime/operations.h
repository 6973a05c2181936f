// Operations on tensors that the kernels of several formats use.
#pragma once

#include <algorithm>
#include <span>

#include "core/ops/einsum.h"
#include "core/runtime/kernel.h"
#include "kernels/batch_norm.h"
#include "kernels/cpu/batch_norm.h"
#include "kernels/cuda/cuda.h"
#include "kernels/onednn/layers.h"

namespace grapnel {

inline Tensor scalarLike(const Tensor& x, double value) {
  return Tensor::filled(x.dtype(), {}, value);
}
// A vector, shaped to broadcast along one dimension of a tensor of that rank.
Tensor along(const Tensor& vector, int axis, int rank);

Tensor join(std::span<const Tensor> parts, int axis);
Tensor gelu(const Tensor& x, bool throughTanh);
// Along the last dimension, in float32 or wider.
Tensor logSoftmaxOf(const Tensor& logits);
// Sums or products so far.
Tensor accumulate(const Tensor& x, int axis, bool adds, bool exclusive, bool reverse);
// Whether each place along the new axis is the one that the index names.
Tensor hitsOfOneHot(const Invocation& call, const Tensor& indices, Dim newAxis);
Tensor transposeOn(Device device, const Tensor& from, const Dims& permutation);

// Kernels of ops that take the same inputs in every format.
Tensors range(const Invocation& call);
Tensors tile(const Invocation& call);
Tensors parametricRelu(const Invocation& call);
Tensors joinAlongAxis(const Invocation& call);

bool suitsOneDnn(const Tensor& x);
// Of the last two dimensions; the others broadcast.
Tensor multiplyMatrices(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB);
// The node's own, for these very inputs.
Equation equationOf(const Invocation& call);
Tensor contract(const Equation& equation, Tensors operands);

// Generates the layer anew only if x has another shape, or the weights are other tensors.
template <class Prepare>
Tensor throughLayer(const Invocation& call, std::size_t weights, Prepare prepare) {
  struct Prepared {
    Dims input;
    Tensors weights;
    onednn::Layer layer;
  };
  const auto own = std::span(call.inputs).subspan(1, weights);
  const auto address = [](const Tensor& tensor) { return std::pair(tensor.data(), tensor.dims()); };
  const auto* known = std::any_cast<Prepared>(&call.memo);
  if (!known || known->input != call.inputs[0].dims() ||
      !std::ranges::equal(known->weights, own, {}, address, address))
    known = &call.memo.emplace<Prepared>(
        Prepared{call.inputs[0].dims(), {own.begin(), own.end()}, prepare()});
  return known->layer(call.inputs[0]);
}

template <class Problem>
auto solve(const Problem& problem, Device device) {
  auto result = allocateResult(problem);
  if (device == Device::Cpu) {
    cpu::run(problem, result);
  } else {
    const cuda::Job job = cuda::prepare(problem, result);
    job.run(1);
    job.download();
  }
  return result;
}

}  // namespace grapnel
