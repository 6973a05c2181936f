#include <cmath>
#include <limits>

#include "core/analysis/weights.h"
#include "core/ops/meaning.h"
#include "core/tflite/dialect.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

// Empty unless the tensor is int8 values that are made floats.
std::optional<Port> integersBehind(const Graph& graph, Port tensor) {
  const Node& maker = graph[tensor.node];
  const TensorType& source = graph.inputType(maker, 0);
  return maker.is(Kind::Dequantize) && source.dtype == DType::Int8 && source.quantization
             ? std::optional(maker.inputs[0])
             : std::nullopt;
}

Node like(const Node& node) {
  return {.op = node.op, .inputs = node.inputs, .attributes = node.attributes};
}

// Margins that never win in a max pool can as well hold the lowest integer. Each window must reach
// beyond them.
bool isPadForMaximum(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!node.is(op::PADV2) || graph.uses(node.id).size() != 1 || context.keeps(node)) return false;
  const auto pad = as<meaning::Pad>(graph, node);
  const auto pool = as<meaning::Pool>(graph, graph[graph.uses(node.id).front().consumer]);
  if (!pad || !pad->margins || !pool || pool->pooling != Pooling::Max ||
      pad->filler.number().value_or(0) > std::numeric_limits<float>::lowest())
    return false;
  const Dims reach{1, pool->slide.size[0], pool->slide.size[1], 1};
  for (std::size_t axis = 0; axis < reach.size(); ++axis)
    if (std::max(pad->margins->before.at(axis), pad->margins->after.at(axis)) >= reach[axis])
      return false;
  return !pool->slide.pads();
}

Match<Edit> matchMove(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if ((!onlyMoves(*node.op) && !node.is(op::PAD)) || node.op != &builtinOp(node.op->name) ||
      node.outputs.size() != 1 || node.output().dtype != DType::Float32)
    return NotACandidate{};
  Node moved = like(node);
  const bool padsForMaximum = isPadForMaximum(context, node);
  QuantizationPtr quantization;
  for (Port& input : moved.inputs) {
    if (!isFloating(graph.typeOf(input).dtype) || (padsForMaximum && input == node.inputs[2]))
      continue;
    const std::optional<Port> integers = integersBehind(graph, input);
    if (!integers || (quantization && quantization != graph.typeOf(*integers).quantization))
      return NotACandidate{};
    quantization = graph.typeOf(input = *integers).quantization;
  }
  if (!quantization || quantization->scales.size() != 1) return NotACandidate{};
  if (node.is(op::PAD)) setOutputType(moved, DType::Int8, quantization);
  return Edit{
      fmt::format(
          "{} only moves values, so it can move the integers, which are a quarter of the size.",
          node),
      [&node, moved, padsForMaximum, quantization](Draft& draft) mutable {
        if (padsForMaximum) {
          Node lowest = quantizedConstant(Constant::of(Tensor::filled(DType::Int8, {}, INT8_MIN)),
                                          *quantization);
          lowest.name = node.name + "/lowest";
          moved.inputs[2] = draft.add(std::move(lowest));
        }
        Blueprint floats = make(op::DEQUANTIZE, {draft.add(moved.op->name, {moved})});
        setOutputType(floats.node, DType::Float32);
        draft.become(node.id, floats);
      }};
}

Obstacle unfitWeights(const Graph& graph, const Node& layer, Port weights) {
  const Quantization& quantization = *graph.typeOf(weights).quantization;
  if (!constantBehind(graph, weights) ||
      std::ranges::count(quantization.zeroPoints, 0) != std::ssize(quantization.zeroPoints))
    return decline("The weights of {} are not constants around a zero point of 0", layer);
  if (quantization.scales.size() > 1 &&
      quantization.axis != (layer.is(op::DEPTHWISE_CONV_2D) ? 3 : 0))
    return decline("The weights of {} are not quantized along its output channels", layer);
  return std::nullopt;
}

// TFLite's kernels may add two products in 16 bits, so its weights must stay within ±127. Null
// where they do.
Match<ConstantPtr> symmetricWeights(const Graph& graph, const Node& layer, const Node& onIntegers) {
  const Quantization& x = *graph.inputType(onIntegers, 0).quantization;
  const std::vector<float>& scales = graph.inputType(onIntegers, 1).quantization->scales;
  const Tensor stored = constantBehind(graph, onIntegers.inputs[1])->dense();
  const std::span given(stored.data<std::int8_t>(), stored.size());
  if (std::ranges::count(given, INT8_MIN) == 0) return ConstantPtr();
  const bool isDepthwise = layer.is(op::DEPTHWISE_CONV_2D);
  const Dim channels = Shape(stored.dims())[isDepthwise ? -1 : 0];
  const double farthest = std::abs(static_cast<double>(x.zeroPoints[0]) + 0.5) + 127.5;
  Tensor moved(DType::Int8, stored.dims());
  std::vector<double> errors(channels);
  for (Dim i = 0; i < stored.size(); ++i) {
    moved.data<std::int8_t>()[i] = std::max<std::int8_t>(given[i], -INT8_MAX);
    const Dim channel = isDepthwise ? i % channels : i / (stored.size() / channels);
    if (given[i] == INT8_MIN)
      errors[channel] += farthest * x.scales[0] * scales[channel % scales.size()];
  }
  if (std::ranges::max(errors) > onIntegers.output().quantization->scales[0])
    return decline(
        "{} has weights of −128, which TFLite's integer layers do not take, and −127 could change "
        "its result by over a step",
        layer);
  return Constant::of(moved);
}

// In the steps of the sums that it is added to.
Match<Node> integerBias(const Graph& graph, const Node& layer, const Node& onIntegers) {
  const ConstantPtr bias =
      layer.inputCount() > 2 ? constantBehind(graph, layer.inputs[2]) : nullptr;
  Quantization quantization = *graph.inputType(onIntegers, 1).quantization;
  quantization.axis = 0;
  for (float& scale : quantization.scales)
    scale *= graph.inputType(onIntegers, 0).quantization->scales[0];
  if (!bias) return decline("The bias of {} is not constant", layer);
  std::vector<double> steps = bias->dense().toDoubles();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = std::round(steps[i] / quantization.scales[i % quantization.scales.size()]);
    if (!(std::abs(steps[i]) < 0x1p30))
      return decline("The bias of {} would not fit in int32", layer);
  }
  return quantizedConstant(Constant::of(Tensor::of(DType::Int32, bias->shape.dims(), steps)),
                           quantization);
}

std::string whyOnIntegers(const Node& maker, const Node& quantizer) {
  return fmt::format(
      "{} reads dequantized values, and {} quantizes its result, so it can work on the integers.",
      maker, quantizer);
}

Match<Edit> integerLayer(const Graph& graph, const Node& quantizer, Node work) {
  const Node& layer = makerOf(graph, quantizer);
  Match<Node> bias = integerBias(graph, layer, work);
  if (!bias) return *bias.declined();
  Match<ConstantPtr> weights = symmetricWeights(graph, layer, work);
  if (!weights) return *weights.declined();
  std::vector<std::pair<int, Node>> operands{{2, *bias}};
  if (*weights)
    operands.emplace_back(1, quantizedConstant(*weights, *graph.inputType(work, 1).quantization));
  return Edit{whyOnIntegers(layer, quantizer) +
                  (*weights ? " Its weights of −128 become −127, as TFLite asks." : ""),
              [&quantizer, work, operands](Draft& draft) mutable {
                for (auto& [input, operand] : operands) {
                  operand.name = fmt::format("{}/{}", quantizer, work.inputName(input));
                  work.inputs[input] = draft.add(operand);
                }
                replaceWithMaker(draft, quantizer, {work});
              }};
}

// Some kernels take only one quantization for their result.
bool takes(const Node& maker, const Quantization& input, const Quantization& output) {
  if (maker.isAnyOf({op::LOGISTIC, op::SOFTMAX}))
    return output == Quantization{{1.0F / 256}, {-128}};
  if (maker.is(op::TANH)) return output == Quantization{{1.0F / 128}, {0}};
  if (maker.is(op::AVERAGE_POOL_2D)) return output == input;
  // A far finer result could overflow.
  if (maker.is(op::MEAN)) return input.scales[0] < 64 * output.scales[0];
  return maker.isAnyOf({op::ADD, op::CONV_2D, op::DEPTHWISE_CONV_2D, op::FULLY_CONNECTED, op::MUL,
                        op::RELU, op::RELU6, op::SUB});
}

}  // namespace

Match<Edit> matchIntegerOp(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  const Node& maker = makerOf(graph, node);
  const TensorType& output = node.output();
  if (!node.is(op::QUANTIZE) || !node.op->kernel || output.dtype != DType::Int8 ||
      !maker.op->kernel || maker.inputs.empty() || maker.has(Trait::MarksQuantization) ||
      maker.output().dtype != DType::Float32 || !integersBehind(graph, maker.inputs[0]))
    return NotACandidate{};
  const bool isLayer = maker.op->category == Category::Convolution || maker.is(op::FULLY_CONNECTED);
  Node work = like(maker);
  for (int input = 0; input < std::min(work.inputCount(), maker.is(op::MEAN) ? 1 : 2); ++input) {
    const std::optional<Port> integers = integersBehind(graph, maker.inputs[input]);
    if (!integers ||
        (graph.typeOf(*integers).quantization->scales.size() > 1 && (!isLayer || input == 0)))
      return decline("The {} of {} is not quantized to int8 as a whole", maker.inputName(input),
                     maker);
    work.inputs[input] = *integers;
  }
  if (!takes(maker, *graph.inputType(work, 0).quantization, *output.quantization))
    return decline("Grapnel knows no {} on integers that gives what {} does", maker.op->name, node);
  if (auto obstacle =
          firstOf(context.servesOthers({maker.id}, graph[graph.uses(maker.id).front().consumer]),
                  isLayer ? unfitWeights(graph, maker, work.inputs[1]) : std::nullopt))
    return *obstacle;
  setOutputType(work, DType::Int8, output.quantization);
  work.outputs = std::vector{output};
  if (const std::string risk = riskOfOverflowAt(graph, work); !risk.empty())
    return decline("On integers, {} {}", maker, risk);
  return isLayer ? integerLayer(graph, node, work)
                 : Edit{whyOnIntegers(maker, node),
                        [&node, work](Draft& draft) { replaceWithMaker(draft, node, {work}); }};
}

void useIntegers(Context& context) {
  carryOutEverywhere(context, kLate, matchMove);
  carryOutEverywhere(context, kInteger, matchIntegerOp);
}

}  // namespace grapnel::tflite
