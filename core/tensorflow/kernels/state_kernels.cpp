// Kernels of variables, optimizers and random draws.

#include <random>

#include "core/tensorflow/kernels/kernels.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/error.h"
#include "kernels/view.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

Tensor& variable(const Invocation& call, int input) {
  const auto found = call.variables.find(
      static_cast<NodeId>(call.inputs[input].size() == 1 ? call.integers(input)[0] : -1));
  if (found == call.variables.end()) fail("its {} is no variable", call.node.inputName(input));
  return found->second;
}

Tensors read(const Invocation& call) { return {variable(call, 0)}; }

Tensors gatherRows(const Invocation& call) {
  const Tensor& rows = variable(call, 0);
  if (rows.rank() == 0 || call.node.integer(attr::batch_dims) != 0)
    fail("its kernel takes neither a scalar nor batch_dims");
  Dims dims = call.inputs[1].dims();
  dims.insert(dims.end(), rows.dims().begin() + 1, rows.dims().end());
  return {take(rows, 0, call.integers(1)).reshaped(dims)};
}

// Tensors are never changed in place, so earlier reads keep their values.
Tensors assign(const Invocation& call) {
  const std::string& op = call.node.op->name;
  Tensor& value = variable(call, 0);
  const bool adds = op.starts_with("AssignAdd");
  value = adds || op.starts_with("AssignSub")
              ? cpu::apply(adds ? Pointwise::Add : Pointwise::Sub, value, call.inputs[1])
              : call.inputs[1];
  return {value};
}

Tensors descend(const Invocation& call) {
  Tensor& value = variable(call, 0);
  value = value - call.inputs[2] * call.inputs[1];
  return {value};
}

// Keras scales the gradient by the rate before it is accumulated, and TensorFlow afterwards.
Tensors descendWithMomentum(const Invocation& call) {
  const bool keras = call.node.is(op::ResourceApplyKerasMomentum);
  const Tensor rate = -call.inputs[2];
  const Tensor push = keras ? call.inputs[3] * rate : call.inputs[3];
  const auto advance = [&](const Tensor& speed) { return speed * call.inputs[4] + push; };
  Tensor& speed = variable(call, 1);
  speed = advance(speed);
  const Tensor move = call.node.flag(attr::use_nesterov) ? advance(speed) : speed;
  Tensor& value = variable(call, 0);
  value = value + (keras ? move : move * rate);
  return {value};
}

Tensors draw(const Invocation& call) {
  if (call.node.is(op::RandomUniform))
    return {Tensor::random(DType::Float32, call.integers(0), 0, 1, call.seed)};
  constexpr float kTruncation = 2;
  Tensor values(DType::Float32, call.integers(0));
  std::mt19937 engine(call.seed);
  std::normal_distribution<float> normal;
  for (float& value : std::span(values.data<float>(), values.size())) {
    value = normal(engine);
    while (call.node.is(op::TruncatedNormal) && std::abs(value) > kTruncation)
      value = normal(engine);
  }
  return {values};
}

}  // namespace

KernelRows stateKernels() {
  return {{{op::ReadVariableOp}, read},
          {{op::ResourceGather}, gatherRows},
          {{op::Assign, op::AssignAdd, op::AssignSub, op::AssignVariableOp, op::AssignAddVariableOp,
            op::AssignSubVariableOp},
           assign},
          {{op::ApplyGradientDescent, op::ResourceApplyGradientDescent}, descend},
          {{op::ApplyMomentum, op::ResourceApplyMomentum, op::ResourceApplyKerasMomentum},
           descendWithMomentum},
          {{op::RandomUniform, op::RandomStandardNormal, op::TruncatedNormal}, draw}};
}

}  // namespace grapnel
