// Builders of quantized weights, and of the ops between reals and integers.
#include "core/analysis/weights.h"
#include "core/runtime/executor.h"
#include "core/tflite/ops/limits.h"
#include "kernels/cpu/elementwise.h"
#include "passes/conversion/lowering.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using meaning::Quantize;

namespace {

// TFLite's integer ops want their data and their weights both signed.
constexpr Dim kSignShift = 128;

Quantization madeSigned(Quantization quantization) {
  for (Dim& zero : quantization.zeroPoints) zero -= kSignShift;
  return quantization;
}

// Of the node that is converted. Unset unless all its inputs are constant.
std::optional<Tensor> constantResult(const Lowering& to) {
  Tensors inputs;
  for (const Port input : to.node.inputs) {
    if (to.graph[input.node].is(Kind::Absent)) break;
    const ConstantPtr value = constantBehind(to.graph, input);
    if (!value) return std::nullopt;
    inputs.push_back(value->dense());
  }
  return evaluate(to.node, inputs)[0];
}

Port dequantized(Lowering& to, Port x) {
  Node floats = make(op::DEQUANTIZE, {x}).node;
  setOutputType(floats, DType::Float32);
  return insist(to, std::move(floats));
}

Port quantizedWeights(Lowering& to, const Tensor& elements, const Quantization& quantization) {
  return to.put(to.prepared(quantizedConstant(Constant::of(elements), quantization)))[0];
}

Built buildQuantize(Lowering& to, const Quantize& quantize) {
  constexpr double kMostSteps = 0x1p30;
  if (const std::optional<Tensor> value = constantResult(to)) return to.constant(*value);
  Port x = quantize.x;
  if (to.typeOf(x) != DType::Float32) fail("TFLite quantizes only float32 values");
  Quantization quantization = to.known(conversion::quantizationOf(to.graph, quantize));
  // It quantizes only weights by channel.
  if (quantization.scales.size() > 1) return Refusal();
  // The builtin kernel counts the steps in int32 before it saturates them.
  if (const double scale = quantization.scales[0];
      conversion::largestMagnitude(to.graph, x) > kMostSteps * scale) {
    const auto lowest = static_cast<double>((quantize.to == DType::Int8 ? INT8_MIN : 0) -
                                            quantization.zeroPoints[0]);
    x = to.apply(Pointwise::Minimum, to.apply(Pointwise::Maximum, x, scale * lowest),
                 scale * (lowest + UINT8_MAX));
  }
  // The type of its zero point tells a reader that the integers were made signed.
  const bool readersCanTell = std::ranges::all_of(to.graph.uses(to.node.id), [&](const Use& use) {
    const std::optional<Quantize> reader = as<Quantize>(to.graph, to.graph[use.consumer]);
    return reader && reader->zeroPoint;
  });
  const QuantizationPtr read = quantizationByReaders(to.graph, {to.node.id, 0});
  const bool shifts =
      quantize.to == DType::UInt8 && readersCanTell && read && *read == quantization;
  Node integers = make(op::QUANTIZE, {x}).node;
  setOutputType(integers, shifts ? DType::Int8 : quantize.to,
                {std::make_shared<Quantization>(shifts ? madeSigned(quantization) : quantization)});
  return insist(to, std::move(integers));
}

Built buildDequantize(Lowering& to, const Quantize& quantize) {
  const Port x = quantize.x;
  const Quantization quantization = to.known(conversion::quantizationOf(to.graph, quantize));
  if (const ConstantPtr weights = constantBehind(to.graph, x)) {
    if (weights->dtype == DType::Int32) return to.constant(to.known(constantResult(to)));
    if (weights->dtype != DType::UInt8)
      return dequantized(to, quantizedWeights(to, weights->dense(), quantization));
    const Tensor shifted = weights->dense().cast(DType::Int32) + -kSignShift;
    return dequantized(to,
                       quantizedWeights(to, shifted.cast(DType::Int8), madeSigned(quantization)));
  }
  const bool isShifted =
      quantize.zeroPoint.tensor && to.typeOf(*quantize.zeroPoint.tensor) != to.typeOf(x);
  const QuantizationPtr own = to.graph.typeOf(x).quantization;
  return own && *own == (isShifted ? madeSigned(quantization) : quantization)
             ? Built(dequantized(to, x))
             : Refusal();
}

}  // namespace

Built build(Lowering& to, const Quantize& quantize) {
  return (quantize.reverses ? buildDequantize : buildQuantize)(to, quantize);
}

std::optional<Port> storedWeights(const Graph& graph, Port tensor) {
  const Node& maker = graph[tensor.node];
  const Port source = maker.is(op::DEQUANTIZE) ? maker.inputs[0] : tensor;
  return constantBehind(graph, source) ? std::optional(source) : std::nullopt;
}

Port withWeights(Lowering& to, Port tensor, const Tensor& elements, int axis) {
  const Port stored = to.known(storedWeights(to.graph, tensor));
  if (!to.graph.typeOf(stored).quantization) return to.constant(elements);
  Quantization quantization = *to.graph.typeOf(stored).quantization;
  quantization.axis = quantization.scales.size() > 1 ? axis : 0;
  const Port weights = quantizedWeights(to, elements, quantization);
  return stored == tensor ? weights : dequantized(to, weights);
}

QuantizationPtr quantizationByReaders(const Graph& graph, Port tensor) {
  if (!takesType(builtinOp(op::DEQUANTIZE), graph.typeOf(tensor).dtype)) return {};
  std::optional<Quantization> agreed;
  for (const Use& use : graph.uses(tensor.node)) {
    const std::optional<Quantize> reader = as<Quantize>(graph, graph[use.consumer]);
    const auto own = reader && reader->reverses && use.input == 0
                         ? conversion::quantizationOf(graph, *reader)
                         : std::nullopt;
    if (!own || own->scales.size() != 1 || (agreed && agreed != own)) return {};
    agreed = own;
  }
  return {agreed ? std::make_shared<Quantization>(*agreed) : nullptr};
}

}  // namespace grapnel::tflite
