#include "core/tflite/ops/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/ops/queries.h"
#include "core/ops/reading.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace {

constexpr int kAny = kMaxRank;
using enum DType;
constexpr std::initializer_list<DType> kUsualTypes = {Float32, Int32, Int64, Bool, Int8, UInt8};

// Of the factor by which an integer op scales its sums or products to its result.
struct Ratios {
  // From here on, a large value overflows.
  double unsafe = HUGE_VAL;
  // From here on, an engine does not load the file.
  double refused = HUGE_VAL;
};
constexpr Ratios kOfSums{64, 0x1p19};
constexpr Ratios kOfLayers{1, 256};

enum class Empties : bool { Fail, Work };

struct Limits {
  OpNames ops;
  std::initializer_list<DType> types = kUsualTypes;
  int rank = kAny;
  // The highest rank that the op's version stands for.
  int olderRank = kAny;
  Empties empties = Empties::Work;
  Ratios ratios = {};
};

// clang-format off
constexpr Limits kLimits[] = {
    {{op::ATAN2, op::CEIL, op::COS, op::ELU, op::EXP, op::FLOOR, op::GELU, op::HARD_SWISH, op::LEAKY_RELU,
      op::LOG, op::LOGISTIC, op::ROUND, op::RSQRT, op::SIN, op::SQRT, op::SQUARE, op::TANH},
      {Float32}},
    {{op::RELU, op::RELU6, op::RELU_N1_TO_1}, {Float32}, kAny, kAny, Empties::Work, {0x1p22}},
    {{op::ABS, op::SIGN}, {Float32, Int32}},
    {{op::NEG}, {Float32, Int32, Int64, Int8}},
    {{op::LOGICAL_NOT}, {Bool}},
    {{op::DEQUANTIZE}, {Int8, UInt8}},

    {{op::ADD, op::SUB}, {Float32, Int32, Int64}, 8, 6, Empties::Work, kOfSums},
    {{op::MUL}, {Float32, Int32, Int64}, 8, 6, Empties::Work, {0.5}},
    {{op::DIV}, {Float32, Int32}, 8, 5},
    {{op::POW, op::SQUARED_DIFFERENCE}, {Float32, Int32}, 8, 4},
    {{op::FLOOR_DIV}, {Float32, Int32, Int8}, 8, 4},
    {{op::FLOOR_MOD}, {Float32, Int32, Int64, Int8}, 8, 4},
    {{op::PRELU}, {Float32}, 8, 4},
    {{op::MAXIMUM, op::MINIMUM}, {Float32, Int32, Int64, Int8, UInt8}, 8, 5},
    {{op::EQUAL, op::NOT_EQUAL}, {Float32, Int32, Int64, Bool}, 8, 4},
    {{op::GREATER, op::GREATER_EQUAL, op::LESS, op::LESS_EQUAL}, {Float32, Int32, Int64}, 8, 4},
    {{op::LOGICAL_AND, op::LOGICAL_OR}, {Bool}, 8, 4},
    {{op::SELECT_V2}, kUsualTypes, 8, 5},

    {{op::MEAN, op::SUM}, {Float32, Int32, Int64}, 6},
    {{op::REDUCE_MAX, op::REDUCE_MIN}, {Float32, Int32, Int64, Int8, UInt8}, 6, kAny,
      Empties::Fail},
    {{op::CUMSUM, op::RANGE, op::REDUCE_PROD}, {Float32, Int32, Int64}},
    {{op::ARG_MAX, op::ARG_MIN}, {Float32, Int32, Bool, Int8, UInt8}},
    {{op::TOPK_V2}, {Float32, Int32, Int64, Int8, UInt8}},
    {{op::UNSORTED_SEGMENT_MAX, op::UNSORTED_SEGMENT_MIN, op::UNSORTED_SEGMENT_PROD,
      op::UNSORTED_SEGMENT_SUM}, {Float32, Int32}},
    {{op::DYNAMIC_UPDATE_SLICE}, {Float32, Int32, Int64, Bool, Int8}},
    {{op::SOFTMAX}, {Float32}, 6, kAny, Empties::Fail},
    {{op::LOG_SOFTMAX}, {Float32}, kAny, kAny, Empties::Fail},

    {{op::CONV_2D, op::DEPTHWISE_CONV_2D}, {Float32}, kAny, kAny, Empties::Fail, kOfLayers},
    {{op::FULLY_CONNECTED}, {Float32}, 6, kAny, Empties::Work, kOfLayers},
    {{op::AVERAGE_POOL_2D, op::CONV_3D, op::CONV_3D_TRANSPOSE, op::TRANSPOSE_CONV}, {Float32}, kAny,
      kAny, Empties::Fail},
    {{op::BATCH_MATMUL}, {Float32}, 5, kAny, Empties::Fail},
    {{op::MAX_POOL_2D, op::RESIZE_BILINEAR, op::RESIZE_NEAREST_NEIGHBOR}, {Float32, Int8, UInt8},
      kAny, kAny, Empties::Fail},

    {{op::CONCATENATION}, kUsualTypes, 6},
    {{op::SPLIT}, {Float32, Int32, Int64, Int8, UInt8}, 6},
    {{op::BATCH_TO_SPACE_ND, op::DEPTH_TO_SPACE, op::PACK, op::SPACE_TO_BATCH_ND,
      op::SPACE_TO_DEPTH, op::SPLIT_V}, {Float32, Int32, Int64, Int8, UInt8}},
    {{op::PAD, op::PADV2}, kUsualTypes, 5},
    {{op::MIRROR_PAD}, kUsualTypes, kAny, 5, Empties::Fail},
    {{op::SLICE, op::STRIDED_SLICE}, kUsualTypes, kAny, 5},
    {{op::TRANSPOSE}, kUsualTypes, 8, 6},
    {{op::REVERSE_V2, op::SQUEEZE}, kUsualTypes, 8},
    {{op::BROADCAST_TO, op::RESHAPE}, kUsualTypes, kAny, 8},
};
// clang-format on

const Limits& limitsOf(const Op& op) {
  static const auto kByOp = [] {
    std::map<std::string_view, const Limits*> rows;
    for (const Limits& row : kLimits)
      for (const OpName name : row.ops) rows[name] = &row;
    return rows;
  }();
  static constexpr Limits kNone;
  const auto found = kByOp.find(op.name);
  return found == kByOp.end() ? kNone : *found->second;
}

// Operands of one shape are taken as flat.
int rankAt(const Graph& graph, const Node& node) {
  const Shape& result = node.output().shape;
  const bool isFlat = broadcasts(*node.op) && std::ranges::all_of(node.inputs, [&](Port input) {
                        return provablyEqual(graph.typeOf(input).shape, result);
                      });
  return isFlat ? 1
                : std::max(result.rank(), graph.inputType(node, dataInputOf(node)).shape.rank());
}

// 0 unless it works on 8 bits.
double ratioOfScalesAt(const Graph& graph, const Node& node) {
  const auto scaleOf = [](const TensorType& type) -> double {
    return type.quantization && byteSize(type.dtype) == 1
               ? std::ranges::max(type.quantization->scales)
               : 0;
  };
  const double first = scaleOf(graph.inputType(node, 0));
  const double second = scaleOf(graph.inputType(node, 1));
  const double result = scaleOf(node.output());
  const bool multiplies = node.inputCount() > 1 && !node.is(op::ADD) && !node.is(op::SUB);
  return result > 0 ? (multiplies ? first * second : std::max(first, second)) / result : 0;
}

std::string ratioBeyond(const Graph& graph, const Node& node, double limit) {
  const double ratio = std::isinf(limit) ? 0 : ratioOfScalesAt(graph, node);
  return ratio < limit ? ""
                       : fmt::format(
                             "would scale its integers by {:.3g}, and LiteRT's {} "
                             "needs that to be under {}",
                             ratio, node.op->name, limit);
}

std::string brokenRange(const Graph& graph, const Node& node) {
  Dims values;
  for (const Port input : node.inputs) {
    const TensorType& type = graph.typeOf(input);
    if (type.shape.rank() > 0) return "reads a vector, and a RANGE takes only scalars";
    if (type.values && allKnown(*type.values)) values.push_back(type.values->at(0));
  }
  const bool runsAway =
      values.size() == 3 && values[0] != values[1] && (values[0] < values[1]) != (values[2] > 0);
  return runsAway ? "steps away from its limit, which LiteRT refuses" : "";
}

std::string brokenTypes(const Graph& graph, const Node& node) {
  const TensorType& data = graph.inputType(node, dataInputOf(node));
  const TensorType& result = node.output();
  const std::optional<Pointwise> function = node.op->function;
  const bool keepsType =
      (function && !isTest(*function)) || node.has(Trait::Weighted) || node.is(op::SOFTMAX);
  if (keepsType && isUsualType(data.dtype) && isUsualType(result.dtype) &&
      result.dtype != data.dtype &&
      (isFloating(result.dtype) != isFloating(data.dtype) ||
       !node.isAnyOf({op::FULLY_CONNECTED, op::SOFTMAX})))
    return fmt::format("makes {} values of {} ones", toString(result.dtype), toString(data.dtype));
  if (node.isAnyOf({op::LOGISTIC, op::SOFTMAX, op::TANH}) && data.quantization &&
      !result.quantization)
    return "gives integers that have no scale";
  for (int input = 0; const PortRole role : inputRoles(node)) {
    const TensorType& type = graph.inputType(node, input++);
    if (role != PortRole::Data && role != PortRole::Unaffected && isFloating(type.dtype))
      return fmt::format("is given {} values for its axes or sizes", toString(type.dtype));
  }
  return "";
}

std::string brokenLayer(const Graph& graph, const Node& node) {
  const TensorType& data = graph.inputType(node, 0);
  const TensorType& weights = graph.inputType(node, 1);
  const Dim channels = weights.shape[node.is(op::DEPTHWISE_CONV_2D) ? -1 : 0];
  const bool isQuantized = !isFloating(data.dtype) && data.dtype != DType::Unknown;
  if (isQuantized && (!weights.quantization || !data.quantization))
    return "reads integers that have no scale";
  for (const Port input : node.inputs)
    if (const TensorType& type = graph.typeOf(input);
        type.quantization && type.quantization->scales.size() > 1 &&
        !compatible({type.shape[type.shape.rank() == 1 ? 0 : type.quantization->axis]},
                    {std::ssize(type.quantization->scales)}))
      return fmt::format("reads {}, whose scales are not one for each channel",
                         graph.nameOf(input));
  if (!Reading{graph, node}.has(2))
    return node.is(op::CONV_2D) ? "has no bias, which LiteRT needs there" : "";
  const TensorType& bias = graph.inputType(node, 2);
  if (bias.dtype != DType::Unknown &&
      (isFloating(bias.dtype) == isQuantized || byteSize(bias.dtype) == 1))
    return fmt::format("adds a bias of {} to {} values", toString(bias.dtype),
                       toString(data.dtype));
  if (!compatible({bias.shape.elements()}, {channels}))
    return fmt::format("has a bias of the shape {} for {} channels", toString(bias.shape),
                       channels);
  return "";
}

std::string brokenSplit(const Graph& graph, const Node& node) {
  const Dims axis = graph.inputType(node, 0).values.value_or(Dims());
  const Dim size = axis.size() == 1 ? graph.inputType(node, 1).shape[axis[0]] : kUnknown;
  const Dim count = std::ssize(node.outputs);
  return isKnown(size) && count > 0 && size % count != 0
             ? fmt::format("cannot cut a size of {} into {} equal parts", size, count)
             : "";
}

std::string brokenConcatenation(const Graph& graph, const Node& node) {
  // LiteRT goes by what the file says of a tensor, and infers no scale.
  const auto declared = [&](Port tensor) -> const TensorType& {
    const Node& maker = tensor.node == node.id ? node : graph[tensor.node];
    const Label* label = maker.source && isTfLite(maker) ? maker.label(tensor.index) : nullptr;
    return label && label->stored.dtype == maker.output(tensor.index).dtype
               ? label->stored
               : maker.output(tensor.index);
  };
  const TensorType& result = declared({node.id, 0});
  // Only the kernel for uint8 converts between scales.
  const auto fits = [&](Port input) {
    const QuantizationPtr& own = declared(input).quantization;
    return own == result.quantization ||
           (own && result.quantization && result.dtype == DType::UInt8);
  };
  return byteSize(result.dtype) != 1 || std::ranges::all_of(node.inputs, fits)
             ? ""
             : "joins values that are not quantized alike";
}

}  // namespace

bool isUsualType(DType dtype) { return std::ranges::count(kUsualTypes, dtype) > 0; }

bool takesType(const Op& op, DType dtype) {
  return std::ranges::count(limitsOf(op).types, dtype) > 0;
}

int highestRankOf(const Op& op) { return limitsOf(op).rank; }

bool hasTooManyDimensions(const Graph& graph, const Node& node) {
  return rankAt(graph, node) > highestRankOf(*node.op);
}

bool needsNewestRuntime(const Graph& graph, const Node& node) {
  return rankAt(graph, node) > limitsOf(*node.op).olderRank;
}

std::optional<int> misreadEndOf(const Graph& graph, const Node& node) {
  if (!node.is(op::STRIDED_SLICE)) return std::nullopt;
  const Dims ends = graph.inputType(node, 2).values.value_or(Dims());
  // XNNPACK leaves all other slices to the builtin kernel.
  const bool isPlain =
      graph.inputType(node, 3).values == Dims(ends.size(), 1) &&
      node.integerOr(attr::ellipsis_mask, 0) == 0 && node.integerOr(attr::new_axis_mask, 0) == 0 &&
      node.integerOr(attr::shrink_axis_mask, 0) == 0 && !node.attributeOr(attr::offset, false);
  for (int axis = 0; isPlain && axis < std::min<Dim>(std::ssize(ends), 32); ++axis)
    if (ends[axis] == 0 && (node.integerOr(attr::end_mask, 0) >> axis & 1) == 0) return axis;
  return std::nullopt;
}

std::string brokenLimitAt(const Graph& graph, const Node& node) {
  const Op& op = *node.op;
  const TensorType& data = graph.inputType(node, dataInputOf(node));
  const bool isQuantized = data.quantization && byteSize(data.dtype) == 1;
  if (isUsualType(data.dtype) && !isQuantized && !takesType(op, data.dtype))
    return fmt::format("reads {} values, which LiteRT does not take there", toString(data.dtype));
  if (hasTooManyDimensions(graph, node))
    return fmt::format("has {} dimensions, and a {} takes {}", rankAt(graph, node), op.name,
                       highestRankOf(op));
  const auto isEmpty = [&](int input) {
    return std::ranges::count(graph.inputType(node, input).shape.dims(), 0) > 0;
  };
  if (limitsOf(op).empties == Empties::Fail &&
      (isEmpty(dataInputOf(node)) || (node.is(op::BATCH_MATMUL) && isEmpty(1))))
    return "reads an empty tensor, which LiteRT does not take there";
  if (misreadEndOf(graph, node) && (data.dtype == DType::Float32 || isQuantized))
    return "ends at 0, which XNNPACK takes for the far end";
  if (std::string why = brokenTypes(graph, node); !why.empty()) return why;
  if (node.is(op::RANGE)) return brokenRange(graph, node);
  if (node.is(op::SPLIT)) return brokenSplit(graph, node);
  if (node.is(op::CONCATENATION)) return brokenConcatenation(graph, node);
  if (node.isAnyOf({op::CONV_2D, op::DEPTHWISE_CONV_2D, op::FULLY_CONNECTED}))
    if (std::string why = brokenLayer(graph, node); !why.empty()) return why;
  return ratioBeyond(graph, node, limitsOf(op).ratios.refused);
}

std::string riskOfOverflowAt(const Graph& graph, const Node& node) {
  // The bounds of an activation are counted in steps of the result, as int32.
  constexpr float kFinest = 6 / 0x1p30F;
  const QuantizationPtr& result = node.output().quantization;
  const bool isBounded = node.isAnyOf({op::RELU6, op::RELU_N1_TO_1}) ||
                         std::isfinite(node.reader().activation(node).high);
  if (isBounded && result && result->scales[0] < kFinest)
    return "would have steps too fine for LiteRT to count the bounds of its activation";
  return ratioBeyond(graph, node, limitsOf(*node.op).ratios.unsafe);
}

std::string breachAt(const Graph& graph, const Node& node) {
  if (!isTfLite(node) || !node.op->registered || node.has(Trait::Implicit)) return "";
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  if (const std::string limit = brokenLimitAt(graph, node); !limit.empty())
    return fmt::format("{} {}.", node.name, limit);
  if (!broadcasts(*node.op) && !node.is(Kind::Concat)) return "";
  for (int input = dataInputOf(node) + 1; input < node.inputCount(); ++input)
    if (std::string breach =
            checkType(graph, node, input, graph.inputType(node, dataInputOf(node)).dtype);
        !breach.empty())
      return breach;
  return "";
}

std::string whatIsNotConverted(const Graph& graph) {
  const auto count = std::ranges::count_if(
      graph.nodes(), [](const Node* node) { return node->isInFile() && !isTfLite(*node); });
  return count == 0 ? ""
                    : fmt::format("the conversion to TFLite has {} left", counted(count, "node"));
}

}  // namespace grapnel::tflite
