#include "passes/tflite/conversion/quantization.h"

#include "core/analysis/weights.h"
#include "core/runtime/executor.h"
#include "core/runtime/operations.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "kernels/cpu/elementwise.h"
#include "passes/tflite/conversion/lowering.h"
#include "passes/tflite/conversion/magnitudes.h"

namespace grapnel::tflite {

namespace {

// TFLite's integer ops want their data and their weights both signed.
constexpr Dim kSignShift = 128;

std::optional<Quantization> parametersOf(const Graph& graph, const Node& node) {
  const ConstantPtr scale = constantBehind(graph, node.inputs.at(1));
  const bool hasZero = onnx::hasInput(graph, node, 2);
  const ConstantPtr zero = hasZero ? constantBehind(graph, node.inputs[2]) : nullptr;
  if (!scale || scale->dtype != DType::Float32 || node.integer("block_size") != 0 ||
      (hasZero && (!zero || !isNumeric(zero->dtype))))
    return std::nullopt;
  const std::vector<double> scales = scale->dense().toDoubles();
  const std::vector<double> zeros =
      zero ? zero->dense().toDoubles() : std::vector<double>(scales.size());
  const std::optional<int> axis =
      scales.size() == 1 ? 0 : graph.inputType(node, 0).shape.resolveAxis(node.integer("axis"));
  if (!axis || scales.empty() || zeros.size() != scales.size()) return std::nullopt;
  return Quantization{{scales.begin(), scales.end()}, {zeros.begin(), zeros.end()}, *axis};
}

Quantization madeSigned(Quantization quantization) {
  for (Dim& zero : quantization.zeroPoints) zero -= kSignShift;
  return quantization;
}

// Null unless all its inputs are constant.
std::optional<Tensor> valueOf(const Lowering& to) {
  Tensors inputs;
  for (int input = 0; input < to.node.inputCount() && to.has(input); ++input) {
    const ConstantPtr value = constantBehind(to.graph, to.input(input));
    if (!value) return std::nullopt;
    inputs.push_back(value->dense());
  }
  return evaluate(to.node, inputs)[0];
}

// Scales or zero points as floats, shaped to broadcast over the node's input.
template <class T>
Port spread(Lowering& to, const std::vector<T>& values, int axis) {
  const Tensor vector = Tensor::of(DType::Float32, {std::ssize(values)},
                                   std::vector<double>(values.begin(), values.end()));
  return to.constant(vector.size() == 1 ? vector.reshaped({})
                                        : along(vector, axis, to.rankOf(to.input(0))));
}

// To the reals that the ends of the node's result stand for.
Port clampedToType(Lowering& to, Port x, double scale, Dim zero) {
  const Dim lowest = to.node.output().dtype == DType::Int8 ? -kSignShift : 0;
  const auto real = [&](Dim step) { return to.number(scale * static_cast<double>(step - zero)); };
  return to.op("MINIMUM", {to.op("MAXIMUM", {x, real(lowest)}), real(lowest + UINT8_MAX)});
}

// TFLite quantizes only weights by channel.
Port quantizeByChannel(Lowering& to, const Quantization& quantization) {
  const Port steps = to.op(
      "ROUND", {to.op("DIV", {to.input(0), spread(to, quantization.scales, quantization.axis)})});
  const Port shifted =
      to.op("ADD", {steps, spread(to, quantization.zeroPoints, quantization.axis)});
  return to.cast(clampedToType(to, shifted, 1, 0), to.node.output().dtype);
}

Port quantize(Lowering& to) {
  constexpr double kMostSteps = 0x1p30;
  DType dtype = to.node.output().dtype;
  if (const std::optional<Tensor> value = valueOf(to)) return to.constant(*value);
  Port x = to.input(0);
  if (to.typeOf(x) != DType::Float32) fail("TFLite quantizes only float32 values");
  Quantization quantization = to.known(parametersOf(to.graph, to.node));
  if (quantization.scales.size() > 1) return quantizeByChannel(to, quantization);
  // The builtin kernel counts the steps in int32 before it saturates them.
  if (largestMagnitude(to.graph, x) > kMostSteps * quantization.scales[0])
    x = clampedToType(to, x, quantization.scales[0], quantization.zeroPoints[0]);
  // The type of its zero point tells a reader that this was done.
  const bool readersCanTell = std::ranges::all_of(to.graph.uses(to.node.id), [&](const Use& use) {
    return onnx::hasInput(to.graph, to.graph[use.consumer], 2);
  });
  if (const QuantizationPtr read = quantizationByReaders(to.graph, {to.node.id, 0});
      dtype == DType::UInt8 && readersCanTell && read && *read == quantization) {
    dtype = DType::Int8;
    quantization = madeSigned(quantization);
  }
  Blueprint integers = make("QUANTIZE", {x});
  setOutputType(integers.node, dtype, {std::make_shared<Quantization>(quantization)});
  return to.add(integers);
}

Port dequantizeWeights(Lowering& to, ConstantPtr weights, Quantization quantization) {
  if (weights->dtype == DType::Int32) return to.constant(to.known(valueOf(to)));
  if (weights->dtype == DType::UInt8) {
    const Tensor wide = weights->dense().cast(DType::Int32);
    weights = Constant::of(cpu::apply("Sub", wide, scalarLike(wide, kSignShift)).cast(DType::Int8));
    quantization = madeSigned(quantization);
  }
  return to.dequantized(to.add({quantizedConstant(weights, quantization)}));
}

Port dequantize(Lowering& to) {
  const Port x = to.input(0);
  const Quantization quantization = to.known(parametersOf(to.graph, to.node));
  if (const ConstantPtr weights = constantBehind(to.graph, x))
    return dequantizeWeights(to, weights, quantization);
  const bool isShifted = to.has(2) && to.typeOf(to.input(2)) != to.typeOf(x);
  if (const QuantizationPtr own = to.graph.typeOf(x).quantization;
      own && *own == (isShifted ? madeSigned(quantization) : quantization))
    return to.dequantized(x);
  Port steps = to.cast(x, DType::Float32);
  if (quantization.zeroPoints != Dims(quantization.scales.size(), 0))
    steps = to.op("SUB", {steps, spread(to, quantization.zeroPoints, quantization.axis)});
  return to.op("MUL", {steps, spread(to, quantization.scales, quantization.axis)});
}

}  // namespace

QuantizationPtr quantizationByReaders(const Graph& graph, Port tensor) {
  if (!takesType(builtinOp("DEQUANTIZE"), graph.typeOf(tensor).dtype)) return {};
  std::optional<Quantization> agreed;
  for (const Use& use : graph.uses(tensor.node)) {
    const Node& reader = graph[use.consumer];
    const auto own = reader.is("DequantizeLinear") && reader.op->kernel && use.input == 0 &&
                             reader.inputCount() > 1
                         ? parametersOf(graph, reader)
                         : std::nullopt;
    if (!own || own->scales.size() != 1 || (agreed && agreed != own)) return {};
    agreed = own;
  }
  return {agreed ? std::make_shared<Quantization>(*agreed) : nullptr};
}

Recipes quantizationRecipes() {
  return {{"QuantizeLinear", quantize}, {"DequantizeLinear", dequantize}};
}

}  // namespace grapnel::tflite
