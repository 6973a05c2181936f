#include <algorithm>
#include <map>

#include "core/runtime/kernel.h"
#include "kernels/cpu/batch_norm.h"
#include "kernels/cuda/cuda.h"
#include "kernels/error.h"
#include "kernels/onednn/onednn.h"
#include "kernels/quantized.h"

namespace grapnel {
namespace {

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

Layout layoutOf(const Invocation& call, const Tensor& data) {
  const std::string& format = call.node.text("data_format");
  if (call.node.dataFormat() == Layout::Unknown || std::ssize(format) != data.rank())
    fail("its data has the shape {}, which does not fit the data_format {}", toString(data.dims()),
         format);
  return call.node.dataFormat();
}

bool hasRelu(const Node& node) {
  const std::string& activation = node.text("activation_mode");
  if (!activation.empty() && activation != "Identity" && activation != "Relu")
    fail("the activation {} is not supported", activation);
  if (node.integer("num_side_inputs") > 1) fail("it has more than one side input");
  return activation == "Relu";
}

// The vectors of the first version of each op have the data's type.
BatchNormBase baseOf(const Invocation& call, int x, int scale, int mean) {
  const auto vector = [&](int input) { return call.inputs[input].cast(DType::Float32); };
  return {.x = call.inputs[x],
          .scale = vector(scale),
          .mean = vector(mean),
          .variance = vector(mean + 1),
          .layout = layoutOf(call, call.inputs[x]),
          .training = call.node.flag("is_training"),
          .epsilon = call.node.attribute<float>("epsilon")};
}

Tensors batchNorm(const Invocation& call) {
  const bool hasSide = call.node.integer("num_side_inputs") > 0;
  const BatchNorm problem{baseOf(call, 0, 1, 3), call.inputs[2].cast(DType::Float32),
                          hasSide ? std::optional(call.inputs[5]) : std::nullopt,
                          hasRelu(call.node), call.node.attribute<float>("exponential_avg_factor")};
  const BatchNormResult result = solve(problem, call.device);
  return {result.y, result.mean, result.variance, result.usedMean, result.usedVariance};
}

Tensors batchNormGradient(const Invocation& call) {
  const BatchNormGradient problem{
      baseOf(call, 1, 2, 3), call.inputs[0],
      hasRelu(call.node) ? std::optional(call.inputs.back()) : std::nullopt,
      call.node.integer("num_side_inputs") > 0};
  const BatchNormGradientResult result = solve(problem, call.device);
  return {result.dx, result.dScale, result.dOffset, {}, {}, result.dSide.value_or(Tensor())};
}

Tensors globalNorm(const Invocation& call) {
  const auto vector = [&](int input) { return call.inputs[input].cast(DType::Float32); };
  const bool scales = call.node.flag("scale_after_normalization");
  const BatchNorm problem{
      {.x = call.inputs[0],
       .scale = scales ? vector(4) : Tensor::filled(DType::Float32, call.inputs[4].dims(), 1),
       .mean = vector(1),
       .variance = vector(2),
       .epsilon = call.node.attribute<float>("variance_epsilon")},
      vector(3)};
  return {solve(problem, call.device).y};
}

Tensors quantizedNorm(const Invocation& call) {
  if (call.node.dtype("out_type") != DType::QInt32) fail("its out_type must be qint32");
  const auto operand = [&](int index) {
    return Quantized{call.inputs[std::size_t{3} * index],
                     static_cast<float>(call.scalar(3 * index + 1)),
                     static_cast<float>(call.scalar(3 * index + 2))};
  };
  const Quantized y = run(QuantizedBatchNorm{
      operand(0), operand(1), operand(2), operand(3), operand(4),
      call.node.attribute<float>("variance_epsilon"), call.node.flag("scale_after_normalization")});
  return {y.values, Tensor::filled(DType::Float32, {}, y.min),
          Tensor::filled(DType::Float32, {}, y.max)};
}

Tensors convolution(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Shape filter = call.inputs[1].dims();
  const Shape strides = call.node.integers("strides");
  const Shape dilations = call.node.integers("dilations");
  const Shape pads = call.node.integers("explicit_paddings");
  onednn::Convolution convolution{.layout = layoutOf(call, x)};
  for (int i = 0; i < x.rank() - 2; ++i) {
    const Dim axis = i + (convolution.layout == Layout::ChannelsFirst ? 2 : 1);
    Dim before = std::max<Dim>(pads[2 * axis], 0);
    Dim after = std::max<Dim>(pads[2 * axis + 1], 0);
    const Dim size = x.dims()[axis];
    const Dim reach = add(multiply(subtract(filter[i], 1), dilations[axis]), 1);
    if (strides[axis] < 1 || dilations[axis] < 1 ||
        !isKnown(add(add(reach, strides[axis]), add(before, after))))
      fail("its strides, dilations, paddings or filter are malformed");
    if (call.node.text("padding") == "SAME") {
      const Dim missing =
          std::max<Dim>((ceilDivide(size, strides[axis]) - 1) * strides[axis] + reach - size, 0);
      before = missing / 2;
      after = missing - before;
    }
    convolution.strides.push_back(strides[axis]);
    convolution.dilations.push_back(dilations[axis]);
    convolution.padBefore.push_back(before);
    convolution.padAfter.push_back(after);
  }
  return {
      onednn::convolve(x.cast(DType::Float32), call.inputs[1].cast(DType::Float32), convolution)};
}

}  // namespace

Kernel findNetworkKernel(std::string_view op) {
  static const std::map<std::string_view, Kernel> kKernels = {
      {"FusedBatchNorm", batchNorm},
      {"FusedBatchNormV2", batchNorm},
      {"FusedBatchNormV3", batchNorm},
      {"_FusedBatchNormEx", batchNorm},
      {"FusedBatchNormGrad", batchNormGradient},
      {"FusedBatchNormGradV2", batchNormGradient},
      {"FusedBatchNormGradV3", batchNormGradient},
      {"_FusedBatchNormGradEx", batchNormGradient},
      {"BatchNormWithGlobalNormalization", globalNorm},
      {"QuantizedBatchNormWithGlobalNormalization", quantizedNorm},
      {"Conv2D", convolution},
      {"Conv3D", convolution}};
  const auto found = kKernels.find(op);
  return found == kKernels.end() ? nullptr : found->second;
}

}  // namespace grapnel
