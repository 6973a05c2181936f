#include "core/tensorflow/kernels/kernels.h"
#include "kernels/error.h"
#include "kernels/on_device.h"
#include "kernels/quantized.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

bool hasRelu(const Node& node) {
  const auto activation = node.attributeOr(attr::activation_mode, std::string());
  if (!activation.empty() && activation != op::Identity && activation != op::Relu)
    fail("the activation {} is not supported", activation);
  if (node.integerOr(attr::num_side_inputs, 0) > 1) fail("it has more than one side input");
  return activation == op::Relu;
}

// The vectors of the first version of each op have the data's type.
BatchNormBase baseOf(const Invocation& call, int x, int scale, int mean) {
  const auto vector = [&](int input) { return call.inputs[input].cast(DType::Float32); };
  return {.x = call.inputs[x],
          .scale = vector(scale),
          .mean = vector(mean),
          .variance = vector(mean + 1),
          .layout = call.layoutOf(call.inputs[x]),
          .training = call.node.flag(attr::is_training),
          .epsilon = call.node.attribute<float>(attr::epsilon)};
}

Tensors batchNorm(const Invocation& call) {
  const bool hasSide = call.node.integerOr(attr::num_side_inputs, 0) > 0;
  const BatchNorm problem{baseOf(call, 0, 1, 3), call.inputs[2].cast(DType::Float32),
                          hasSide ? std::optional(call.inputs[5]) : std::nullopt,
                          hasRelu(call.node),
                          call.node.attribute<float>(attr::exponential_avg_factor)};
  const BatchNormResult result = solve(problem, call.device);
  return {result.y, result.mean, result.variance, result.usedMean, result.usedVariance};
}

Tensors batchNormGradient(const Invocation& call) {
  const BatchNormGradient problem{
      baseOf(call, 1, 2, 3), call.inputs[0],
      hasRelu(call.node) ? std::optional(call.inputs.back()) : std::nullopt,
      call.node.integerOr(attr::num_side_inputs, 0) > 0};
  const BatchNormGradientResult result = solve(problem, call.device);
  return {result.dx, result.dScale, result.dOffset, {}, {}, result.dSide.value_or(Tensor())};
}

Tensors quantizedNorm(const Invocation& call) {
  if (call.node.dtype(attr::out_type) != DType::QInt32) fail("its out_type must be qint32");
  const auto operand = [&](int index) {
    return Quantized{call.inputs[std::size_t{3} * index],
                     static_cast<float>(call.scalar(3 * index + 1)),
                     static_cast<float>(call.scalar(3 * index + 2))};
  };
  const Quantized y =
      run(QuantizedBatchNorm{operand(0), operand(1), operand(2), operand(3), operand(4),
                             call.node.attribute<float>(attr::variance_epsilon),
                             call.node.flag(attr::scale_after_normalization)});
  return {y.values, Tensor::filled(DType::Float32, {}, y.min),
          Tensor::filled(DType::Float32, {}, y.max)};
}

}  // namespace

KernelRows normKernels() {
  return {{{op::FusedBatchNorm, op::FusedBatchNormV2, op::FusedBatchNormV3, op::_FusedBatchNormEx},
           batchNorm},
          {{op::FusedBatchNormGrad, op::FusedBatchNormGradV2, op::FusedBatchNormGradV3,
            op::_FusedBatchNormGradEx},
           batchNormGradient},
          {{op::QuantizedBatchNormWithGlobalNormalization}, quantizedNorm}};
}

}  // namespace grapnel
