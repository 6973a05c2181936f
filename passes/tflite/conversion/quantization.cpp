#include "passes/tflite/conversion/quantization.h"

#include "core/analysis/weights.h"
#include "core/runtime/executor.h"
#include "core/runtime/operations.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/ops.h"
#include "kernels/cpu/elementwise.h"
#include "passes/tflite/conversion/lowering.h"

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

Port quantize(Lowering& to) {
  DType dtype = to.node.output().dtype;
  if (dtype != DType::Int8 && dtype != DType::UInt8)
    fail("TFLite's integer ops take 8 bits, and it gives {}", toString(dtype));
  if (const std::optional<Tensor> value = valueOf(to)) return to.constant(*value);
  Quantization quantization = to.known(parametersOf(to.graph, to.node));
  if (quantization.scales.size() > 1) fail("TFLite quantizes only weights by channel");
  // The type of its zero point tells a reader that this was done.
  const bool readersCanTell = std::ranges::all_of(to.graph.uses(to.node.id), [&](const Use& use) {
    return onnx::hasInput(to.graph, to.graph[use.consumer], 2);
  });
  if (const QuantizationPtr read = quantizationByReaders(to.graph, {to.node.id, 0});
      dtype == DType::UInt8 && readersCanTell && read && *read == quantization) {
    dtype = DType::Int8;
    quantization = madeSigned(quantization);
  }
  Blueprint integers = make("QUANTIZE", {to.input(0)});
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
  if (to.node.output().dtype != DType::Float32) fail("TFLite computes in float32");
  const Port x = to.input(0);
  const Quantization quantization = to.known(parametersOf(to.graph, to.node));
  if (const ConstantPtr weights = constantBehind(to.graph, x))
    return dequantizeWeights(to, weights, quantization);
  const bool isShifted = to.has(2) && to.typeOf(to.input(2)) != to.typeOf(x);
  if (const QuantizationPtr own = to.graph.typeOf(x).quantization;
      own && *own == (isShifted ? madeSigned(quantization) : quantization))
    return to.dequantized(x);
  const auto spread = [&](const auto& values) {
    const Tensor vector = Tensor::of(DType::Float32, {std::ssize(values)},
                                     std::vector<double>(values.begin(), values.end()));
    return to.constant(vector.size() == 1 ? vector.reshaped({})
                                          : along(vector, quantization.axis, to.rankOf(x)));
  };
  const Port centered = to.op("SUB", {to.cast(x, DType::Float32), spread(quantization.zeroPoints)});
  return to.op("MUL", {centered, spread(quantization.scales)});
}

}  // namespace

QuantizationPtr quantizationByReaders(const Graph& graph, Port tensor) {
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
  return {{"QuantizeLinear", "f", quantize}, {"DequantizeLinear", "qi", dequantize}};
}

}  // namespace grapnel::tflite
