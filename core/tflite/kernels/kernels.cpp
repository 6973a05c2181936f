#include "core/tflite/kernels/kernels.h"

#include <cmath>
#include <map>

#include "core/runtime/operations.h"
#include "core/tensorflow/dialect.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/twins.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::tflite {

namespace {

using cpu::apply;

Tensor plusBias(const Invocation& call, const Tensor& y, int input) {
  return call.has(input) ? apply("Add", y, call.inputs[input]) : y;
}

// Space × in × out, as TensorFlow has it, or space × out × in where it is transposed.
Tensor filterOf(const Node& node, const Tensor& filter) {
  if (node.op->name.starts_with("CONV_3D")) return filter;
  if (filter.rank() != 4) fail("its filter has the shape {}", toString(filter.dims()));
  if (node.is("DEPTHWISE_CONV_2D")) return transpose(filter, {1, 2, 0, 3});
  return transpose(filter, node.is("CONV_2D") ? Dims{1, 2, 3, 0} : Dims{1, 2, 0, 3});
}

Tensors convolution(const Invocation& call) {
  struct Memo {
    Tensor given;
    Tensor filter;
    std::any layer;
  };
  const Node& node = call.node;
  auto* memo = std::any_cast<Memo>(&call.memo);
  if (!memo || memo->given.data() != call.inputs[1].data() ||
      memo->given.dims() != call.inputs[1].dims())
    memo = &call.memo.emplace<Memo>(Memo{call.inputs[1], filterOf(node, call.inputs[1])});
  const bool isVolume = node.op->name.starts_with("CONV_3D");
  if (dataInputOf(node) != 0) {
    const Node twin = asTensorFlow(
        node, tensorflowOp(isVolume ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput"));
    return {plusBias(
        call, runAs(twin, call, {call.inputs[0], memo->filter, call.inputs[2]}, memo->layer)[0],
        3)};
  }
  Node twin = asTensorFlow(node, tensorflowOp(isVolume ? "_FusedConv3D" : "_FusedConv2D"));
  Tensors inputs{call.inputs[0], memo->filter};
  if (call.has(2)) {
    inputs.push_back(call.inputs[2]);
    twin.attributes.set("fused_ops", std::vector<std::string>{"BiasAdd"});
  }
  return runAs(twin, call, inputs, memo->layer);
}

Tensors fullyConnected(const Invocation& call) {
  const Tensor& weights = call.inputs[1];
  if (weights.rank() != 2 || weights.size() == 0)
    fail("its weights have the shape {}", toString(weights.dims()));
  const Dim depth = weights.dims()[1];
  const Tensor rows = call.inputs[0].reshaped({call.inputs[0].size() / depth, depth});
  return {
      plusBias(call, multiplyMatrices(rows, false, weights, true), 2).reshaped(call.outputDims())};
}

Tensors softmax(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  return {apply("Exp",
                logSoftmaxOf(apply("Mul", x, scalarLike(x, call.node.attribute<float>("beta")))))};
}

Tensors geluKernel(const Invocation& call) {
  return {gelu(call.inputs[0], call.node.flag("approximate"))};
}

Tensors hardSwish(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  return {apply("Div", apply("Mul", x, apply("Relu6", apply("Add", x, scalarLike(x, 3)))),
                scalarLike(x, 6))};
}

Tensors limit(const Invocation& call) {
  return {clamped(call.inputs[0], rangeOf(call.node.op->name))};
}

Tensors normalize(const Invocation& call) {
  constexpr double kLeast = 1e-6;
  const Tensor& x = call.inputs[0];
  const Tensor length = apply("Sqrt", cpu::reduce(cpu::Reduction::Sum, apply("Square", x), {-1}));
  return {apply("Div", x, apply("Maximum", length, scalarLike(x, kLeast)))};
}

// The runtime gives each result its declared type.
Tensors widen(const Invocation& call) {
  if (!isFloating(call.inputs[0].dtype())) fail("its input has no scale");
  return {call.inputs[0]};
}

Tensors gather(const Invocation& call) {
  if (call.node.integer("batch_dims") != 0) fail("its kernel does not take batch_dims");
  const Tensor& x = call.inputs[0];
  return {take(x, checkedAxis(call.node.integer("axis"), x.rank()), call.integers(1))
              .reshaped(call.outputDims())};
}

Kernel ownKernel(std::string_view op) {
  static const std::map<std::string_view, Kernel> kByName = {{"CONV_2D", convolution},
                                                             {"DEPTHWISE_CONV_2D", convolution},
                                                             {"CONV_3D", convolution},
                                                             {"TRANSPOSE_CONV", convolution},
                                                             {"CONV_3D_TRANSPOSE", convolution},
                                                             {"FULLY_CONNECTED", fullyConnected},
                                                             {"SOFTMAX", softmax},
                                                             {"GELU", geluKernel},
                                                             {"HARD_SWISH", hardSwish},
                                                             {"RELU_0_TO_1", limit},
                                                             {"RELU_N1_TO_1", limit},
                                                             {"PRELU", parametricRelu},
                                                             {"L2_NORMALIZATION", normalize},
                                                             {"DEQUANTIZE", widen},
                                                             {"CONCATENATION", joinAlongAxis},
                                                             {"GATHER", gather}};
  const auto found = kByName.find(op);
  return found == kByName.end() ? nullptr : found->second;
}

Tensors computeAndActivate(const Invocation& call) {
  Tensors results = compute(call, call.inputs);
  const std::string& activation = call.node.text(kActivation);
  if (activation.empty() || activation == "NONE") return results;
  if (quantizationOfOutput(call.node) || call.node.output().quantization)
    fail("its kernel has no activation on quantized values");
  return {clamped(results.at(0), rangeOf(activation))};
}

}  // namespace

Kernel findKernel(std::string_view op, bool hasTwin) {
  return hasTwin || ownKernel(op) ? computeAndActivate : nullptr;
}

Tensors compute(const Invocation& call, const Tensors& inputs) {
  if (const Op* twin = twinOf(*call.node.op))
    return runAs(asTensorFlow(call.node, *twin), call, inputs, call.memo);
  return ownKernel(call.node.op->name)({call.node, inputs, call.memo, call.variables, call.device});
}

std::pair<double, double> rangeOf(std::string_view activation) {
  if (activation == "RELU") return {0, HUGE_VAL};
  if (activation == "RELU6") return {0, 6};
  if (activation == "RELU_0_TO_1") return {0, 1};
  return activation == "RELU_N1_TO_1" ? std::pair(-1.0, 1.0) : std::pair(-HUGE_VAL, HUGE_VAL);
}

Tensor clamped(const Tensor& x, std::pair<double, double> range) {
  const Tensor above = apply("Maximum", x, scalarLike(x, range.first));
  return std::isinf(range.second) ? above : apply("Minimum", above, scalarLike(x, range.second));
}

}  // namespace grapnel::tflite
