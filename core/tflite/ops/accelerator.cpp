#include "core/tflite/ops/accelerator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/ops/families.h"
#include "core/ops/inference.h"
#include "core/ops/queries.h"
#include "core/ops/reading.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace gpu {
namespace {

using namespace op;
using Cause = GpuFault::Cause;
using Fault = std::optional<GpuFault>;

// clang-format off
constexpr OpName kOps[] = {
    ABS, ADD, ADD_N, ARG_MAX, ATAN2, AVERAGE_POOL_2D, BATCH_MATMUL, BITCAST, CAST, CEIL,
    CONCATENATION, CONV_2D, COS, CUMSUM, DENSIFY, DEPTH_TO_SPACE, DEPTHWISE_CONV_2D, DEQUANTIZE, DIV,
    DYNAMIC_UPDATE_SLICE, ELU, EMBEDDING_LOOKUP, EQUAL, EXP, FLOOR, FLOOR_DIV, FLOOR_MOD,
    FULLY_CONNECTED, GATHER, GELU, GREATER, GREATER_EQUAL, HARD_SWISH, LEAKY_RELU, LESS, LESS_EQUAL,
    LOG, LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR, LOGISTIC, LSTM, MAX_POOL_2D, MAXIMUM, MEAN, MINIMUM,
    MIRROR_PAD, MUL, NEG, NOT_EQUAL, ONE_HOT, PACK, PAD, PADV2, POW, PRELU, QUANTIZE, REDUCE_ALL,
    REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, RELU, RELU6, RELU_N1_TO_1, RESHAPE,
    RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR, REVERSE_V2, RIGHT_SHIFT, ROUND, RSQRT, SELECT,
    SELECT_V2, SIGN, SIN, SLICE, SOFTMAX, SPACE_TO_DEPTH, SPLIT, SPLIT_V, SQRT, SQUARE,
    SQUARED_DIFFERENCE, STABLEHLO_BROADCAST_IN_DIM, STABLEHLO_CBRT, STABLEHLO_CLAMP,
    STABLEHLO_REMAINDER, STABLEHLO_SHIFT_LEFT, STRIDED_SLICE, SUB, SUM, TANH, TILE, TOPK_V2,
    TRANSPOSE, TRANSPOSE_CONV, UNPACK};
constexpr OpNames kOnIntegers = {
    ABS, ADD, CAST, CONCATENATION, EMBEDDING_LOOKUP, EQUAL, GATHER, GREATER, GREATER_EQUAL, LESS,
    LESS_EQUAL, LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR, MAXIMUM, MINIMUM, MUL, NEG, NOT_EQUAL, ONE_HOT,
    REDUCE_ALL, REDUCE_ANY, RESHAPE, SELECT, SELECT_V2, SLICE, SUB, TRANSPOSE};
constexpr OpNames kWrongOnIntegers = {
    DIV, FLOOR_DIV, FLOOR_MOD, MAX_POOL_2D, MIRROR_PAD, PAD, PADV2};
// clang-format on
constexpr std::string_view kCustomOps =
    "Convolution2DTransposeBias MaxPoolingWithArgmax2D MaxUnpooling2D Resampler";

Fault refused(std::string why) { return GpuFault{Cause::Operands, std::move(why)}; }
Fault miscomputed(std::string_view what, Cause cause = Cause::Operands) {
  return GpuFault{cause, fmt::format("{}, which the accelerator gets wrong", what),
                  /*miscomputes=*/true};
}

// Weights may be stored narrow.
bool isWeight(const Graph& graph, Port tensor) {
  const Node* maker = &graph[tensor.node];
  while (maker->isAnyOf({DEQUANTIZE, DENSIFY})) maker = &graph.producer(*maker, 0);
  return maker->op->category == Category::Weight || constantBehind(graph, {maker->id, 0});
}

Fault faultOfTensors(const Graph& graph, const Node& node) {
  std::vector<TensorType> types = node.outputs.all();
  int rank = 0;
  for (const Port input : node.inputs) {
    rank = std::max(rank, graph.typeOf(input).shape.rank());
    if (!isWeight(graph, input)) types.push_back(graph.typeOf(input));
  }
  for (const TensorType& type : types) {
    if (byteSize(type.dtype) > sizeof(float) ||
        (byteSize(type.dtype) == 2 && !isFloating(type.dtype) && !type.quantization))
      return GpuFault{Cause::Type, fmt::format("works on {} values", toString(type.dtype))};
    if (std::ranges::count(type.shape.dims(), 0) > 0) return refused("works on an empty tensor");
    if (type.shape.rank() == 0) return refused("works on a scalar");
    rank = std::max(rank, type.shape.rank());
  }
  if (rank <= kHighestRankOnGpu) return std::nullopt;
  return GpuFault{Cause::Rank, fmt::format("works on {} dimensions, and the accelerator takes {}",
                                           rank, kHighestRankOnGpu)};
}

// Quantized tensors become floats there.
Fault faultOfIntegers(const Graph& graph, const Node& node) {
  const TensorType& data = graph.inputType(node, dataInputOf(node));
  const DType result = node.output().dtype;
  if (node.is(CAST) && data.quantization)
    return miscomputed("reads the integers of a quantized tensor");
  if (node.is(DEQUANTIZE) && data.quantization && isWeight(graph, node.inputs[0]))
    return miscomputed("makes floats of integer weights");
  if (isFloating(data.dtype) || data.quantization) return std::nullopt;
  const std::string what = fmt::format("works on {} values", toString(data.dtype));
  const bool mayWrap = (result == DType::Int8 || result == DType::UInt8) &&
                       data.dtype != DType::Bool && node.isAnyOf({ABS, ADD, CAST, MUL, NEG, SUB});
  const bool selectsBytes = node.isAnyOf({SELECT, SELECT_V2}) && byteSize(result) == 1;
  if (mayWrap || selectsBytes || node.isAnyOf(kWrongOnIntegers))
    return miscomputed(what, Cause::Type);
  if (!node.isAnyOf(kOnIntegers) || (node.isAnyOf({MAXIMUM, MINIMUM}) && byteSize(result) == 1))
    return GpuFault{Cause::Type, what};
  for (const Port input : node.inputs) {
    const ConstantPtr value =
        broadcasts(*node.op) && !node.is(SELECT_V2) ? constantBehind(graph, input) : nullptr;
    const std::optional<double> number = Value{.constant = value}.number();
    if (value && (!number || std::abs(*number) > kLargestExactOnGpu))
      return miscomputed("has an integer constant that is no small scalar", Cause::Type);
  }
  return std::nullopt;
}

Fault faultOfSelect(const Graph& graph, const Node& node) {
  for (int input = 0; input < node.inputCount(); ++input) {
    const Shape& shape = graph.inputType(node, input).shape;
    const bool isConstant = isWeight(graph, node.inputs[input]);
    if (provablyEqual(shape, node.output().shape) ||
        (input > 0 && isConstant && shape.rank() == 0) ||
        (input == 0 && !isConstant && provablyEqual(shape, node.output().shape.with(-1, 1))))
      continue;
    return isConstant ? miscomputed("repeats a constant") : refused("repeats an operand");
  }
  return std::nullopt;
}

// But for cubes, it takes the logarithm of the base.
Fault faultOfPower(const Graph& graph, const Node& node) {
  const std::optional<double> exponent =
      Value{.constant = constantBehind(graph, node.inputs[1])}.number();
  const std::optional<double> base =
      Value{.constant = constantBehind(graph, node.inputs[0])}.number();
  if (exponent == 3 || (exponent && *exponent != std::round(*exponent)) || base > 0)
    return std::nullopt;
  return miscomputed("may raise a negative number to a power");
}

// The accelerator holds each tensor as batch, height, width and channels. Of fewer dimensions, the
// first is the batch. It reads a constant otherwise, and does not repeat the other operand for it.
Fault faultOfBroadcast(const Graph& graph, const Node& node) {
  if (node.inputCount() != 2) return std::nullopt;
  const bool isFirst = isWeight(graph, node.inputs[0]);
  if (!isFirst && !isWeight(graph, node.inputs[1])) {
    if (node.is(PRELU)) return refused("has slopes that are computed");
    if (graph.inputType(node, 0).shape.rank() == graph.inputType(node, 1).shape.rank())
      return std::nullopt;
    return miscomputed("has operands of different ranks");
  }
  const Shape& constant = graph.inputType(node, isFirst ? 0 : 1).shape;
  const Shape& data = graph.inputType(node, isFirst ? 1 : 0).shape;
  const Shape& result = node.output().shape;
  if (node.is(PRELU) && constant[-1] != result[-1])
    return refused("has one slope for several channels");
  if (data.rank() < result.rank() || (data[0] == 1 && result[0] != 1))
    return miscomputed("repeats its data to fit a constant");
  if (result.rank() < kHighestRankOnGpu && constant.rank() == result.rank() && constant[0] > 1)
    return miscomputed("has a constant that varies along the first of fewer than 4 dimensions");
  return std::nullopt;
}

Fault faultOfSlice(const Graph& graph, const Node& node) {
  for (const AttributeName mask :
       {attr::ellipsis_mask, attr::new_axis_mask, attr::shrink_axis_mask})
    if (node.integerOr(mask, 0) != 0)
      return refused("is a slice that has an ellipsis, or adds or drops dimensions");
  const Dims strides = graph.inputType(node, 3).values.value_or(Dims());
  if (std::ranges::any_of(strides, [](Dim stride) { return stride < 0; }))
    return refused("is a slice that steps backwards");
  return std::nullopt;
}

Fault faultOfDense(const Graph& graph, const Node& node) {
  const Shape& x = graph.inputType(node, 0).shape;
  if (!isWeight(graph, node.inputs[1])) return miscomputed("has weights that are computed");
  if (x.rank() == 1) return miscomputed("multiplies a vector");
  if (x.rank() != node.output().shape.rank() || x[-1] != graph.inputType(node, 1).shape[-1])
    return miscomputed("flattens its input");
  return std::nullopt;
}

Fault faultOfProduct(const Graph& graph, const Node& node) {
  const Shape& a = graph.inputType(node, 0).shape;
  const Shape& b = graph.inputType(node, 1).shape;
  if (isWeight(graph, node.inputs[0])) return refused("has its weights first");
  const bool isDense = b.rank() == 2 && isWeight(graph, node.inputs[1]);
  if (isDense ||
      (a.rank() == b.rank() && compatible(shapes::part(a, 0, -2), shapes::part(b, 0, -2))))
    return std::nullopt;
  return refused("repeats a matrix");
}

Fault faultOfLayer(const Graph& graph, const Node& node) {
  const int bias = node.is(TRANSPOSE_CONV) ? 3 : 2;
  if (Reading{graph, node}.has(bias) && !isWeight(graph, node.inputs[bias]))
    return miscomputed("has a bias that is computed");
  const bool isComputed = !isWeight(graph, node.inputs[1]);
  if (node.is(CONV_2D) && isComputed &&
      graph.inputType(node, 0).shape[-1] != graph.inputType(node, 1).shape[-1])
    return miscomputed("has groups, and weights that are computed");
  if (!node.is(TRANSPOSE_CONV)) return std::nullopt;
  if (isComputed) return refused("has weights that are computed");
  // For SAME, it drops (size − 1) / 2 rows at the start.
  const Meaning work = meaningOf(graph, node);
  const auto* convolution = work.get<meaning::Convolution>();
  for (int item = 0; convolution && node.text(attr::padding) == "SAME" && item < 2; ++item)
    if (convolution->slide.padBefore[item] != (convolution->slide.size[item] - 1) / 2)
      return miscomputed("drops fewer rows at the start than half of its filter");
  return std::nullopt;
}

// The second input holds the axes.
bool worksAlong(const Graph& graph, const Node& node, int axis) {
  return std::ranges::any_of(graph.inputType(node, 1).values.value_or(Dims()), [&](Dim own) {
    return graph.inputType(node, 0).shape.resolveAxis(own) == axis;
  });
}

// The accelerator joins neighbouring ops, and some of those wrongly.
Fault faultOfSources(const Graph& graph, const Node& node) {
  for (const Port input : node.inputs)
    if (!node.isAnyOf({ADD, MUL}) && std::ranges::count(node.inputs, input) > 1 &&
        !isWeight(graph, input) && !graph[input.node].is(Kind::Absent))
      return miscomputed("reads one tensor twice");
  const Node& first = graph.producer(node, 0);
  // It takes the margins for the pool's own, which do not count.
  if (node.isAnyOf({AVERAGE_POOL_2D, MAX_POOL_2D}) && first.isAnyOf({PAD, PADV2}))
    return miscomputed("pools a padded tensor");
  // It drops both ops, whatever the order of the parts.
  if (node.is(CONCATENATION) && first.isAnyOf({SPLIT, SPLIT_V}) &&
      std::ranges::count(node.inputs, first.id, &Port::node) == node.inputCount())
    return miscomputed("joins the parts of a split");
  return std::nullopt;
}

Fault faultOfOptions(const Node& node) {
  if (const float slope = node.attributeOr(attr::alpha, 0.0F);
      node.is(LEAKY_RELU) && (slope < 0 || slope > 1))
    return miscomputed("has a slope that is not from 0 to 1");
  if (node.is(CUMSUM) &&
      (node.attributeOr(attr::exclusive, false) || node.attributeOr(attr::reverse, false)))
    return miscomputed("sums backwards, or leaves out each element itself");
  if (node.is(DEPTH_TO_SPACE) && node.integer(attr::block_size) == 1)
    return refused("has blocks of 1");
  if (node.is(SOFTMAX) && node.attributeOr(attr::beta, 1.0F) != 1)
    return refused("scales its input");
  return std::nullopt;
}

Fault faultOfAxes(const Graph& graph, const Node& node) {
  const Shape& x = graph.inputType(node, 0).shape;
  if (node.is(CUMSUM) && x.rank() < kHighestRankOnGpu && worksAlong(graph, node, 0))
    return miscomputed("sums along the first of fewer than 4 dimensions");
  if (node.is(REVERSE_V2) && x.rank() > 1 && worksAlong(graph, node, x.rank() - 1))
    return miscomputed("reverses the last dimension");
  if (node.is(GATHER) &&
      (graph.inputType(node, 1).shape.rank() != 1 || node.integerOr(attr::batch_dims, 0) != 0))
    return refused("has indices that are no vector");
  if (node.is(SOFTMAX) && x.rank() == 1) return miscomputed("is the softmax of a vector");
  if (!node.isAnyOf({PAD, PADV2, MIRROR_PAD})) return std::nullopt;
  if (!compatible({x[0]}, {node.output().shape[0]})) return miscomputed("pads the batch");
  if (x.rank() < kHighestRankOnGpu && x[0] != 1) return miscomputed("pads fewer than 4 dimensions");
  return std::nullopt;
}

Fault faultOfOperands(const Graph& graph, const Node& node) {
  if (Fault fault = faultOfSources(graph, node)) return fault;
  if (Fault fault = faultOfOptions(node)) return fault;
  if (node.isAnyOf({SELECT, SELECT_V2})) return faultOfSelect(graph, node);
  if (Fault fault = node.is(POW) ? faultOfPower(graph, node) : std::nullopt) return fault;
  if (node.op->category == Category::Convolution || node.is(FULLY_CONNECTED))
    if (Fault fault = faultOfLayer(graph, node)) return fault;
  if (broadcasts(*node.op)) return faultOfBroadcast(graph, node);
  if (node.is(BATCH_MATMUL)) return faultOfProduct(graph, node);
  if (node.is(STRIDED_SLICE)) return faultOfSlice(graph, node);
  return node.is(FULLY_CONNECTED) ? faultOfDense(graph, node) : faultOfAxes(graph, node);
}

}  // namespace
}  // namespace gpu

std::optional<GpuFault> gpuFaultAt(const Graph& graph, const Node& node) {
  if (!isTfLite(node) || !node.isOperation() || node.has(Trait::Implicit)) return std::nullopt;
  if (isCustom(*node.op) ? !hasWord(gpu::kCustomOps, node.op->name)
                         : std::ranges::count(gpu::kOps, OpName(node.op->name)) == 0)
    return GpuFault{GpuFault::Cause::Op, fmt::format("is a {}", node.op->name)};
  if (std::optional<GpuFault> fault = gpu::faultOfTensors(graph, node)) return fault;
  if (!hasDeclaredInputs(node)) return std::nullopt;
  if (std::optional<GpuFault> fault = gpu::faultOfIntegers(graph, node)) return fault;
  return gpu::faultOfOperands(graph, node);
}

}  // namespace grapnel::tflite
