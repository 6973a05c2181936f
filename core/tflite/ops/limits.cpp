#include "core/tflite/ops/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/graph/words.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace {

constexpr int kAny = kMaxRank;
constexpr std::string_view kEveryType = "filbsu";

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
  std::string_view ops;
  // f for float32, i for int32, l for int64, b for bool, s for int8 and u for uint8.
  std::string_view types = kEveryType;
  int rank = kAny;
  // The highest rank that the op's version stands for.
  int olderRank = kAny;
  Empties empties = Empties::Work;
  Ratios ratios = {};
};

// clang-format off
constexpr Limits kLimits[] = {
    {"CEIL COS ELU EXP FLOOR GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC ROUND RSQRT SIN SQRT SQUARE TANH", "f"},
    {"RELU RELU6 RELU_N1_TO_1", "f", kAny, kAny, Empties::Work, {0x1p22}},
    {"ABS SIGN", "fi"},
    {"NEG", "fils"},
    {"LOGICAL_NOT", "b"},
    {"DEQUANTIZE", "su"},

    {"ADD SUB", "fil", 8, 6, Empties::Work, kOfSums},
    {"MUL", "fil", 8, 6, Empties::Work, {0.5}},
    {"DIV", "fi", 8, 5},
    {"POW SQUARED_DIFFERENCE", "fi", 8, 4},
    {"FLOOR_DIV", "fis", 8, 4},
    {"FLOOR_MOD", "fils", 8, 4},
    {"PRELU", "f", 8, 4},
    {"MAXIMUM MINIMUM", "filsu", 8, 5},
    {"EQUAL NOT_EQUAL", "filb", 8, 4},
    {"GREATER GREATER_EQUAL LESS LESS_EQUAL", "fil", 8, 4},
    {"LOGICAL_AND LOGICAL_OR", "b", 8, 4},
    {"SELECT_V2", kEveryType, 8, 5},

    {"MEAN SUM", "fil", 6},
    {"REDUCE_MAX REDUCE_MIN", "filsu", 6, kAny, Empties::Fail},
    {"CUMSUM RANGE REDUCE_PROD", "fil"},
    {"ARG_MAX ARG_MIN", "fibsu"},
    {"SOFTMAX", "f", 6, kAny, Empties::Fail},
    {"LOG_SOFTMAX", "f", kAny, kAny, Empties::Fail},

    {"CONV_2D DEPTHWISE_CONV_2D", "f", kAny, kAny, Empties::Fail, kOfLayers},
    {"FULLY_CONNECTED", "f", 6, kAny, Empties::Work, kOfLayers},
    {"AVERAGE_POOL_2D CONV_3D CONV_3D_TRANSPOSE TRANSPOSE_CONV", "f", kAny, kAny, Empties::Fail},
    {"BATCH_MATMUL", "f", 5, kAny, Empties::Fail},
    {"MAX_POOL_2D RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "fsu", kAny, kAny, Empties::Fail},

    {"CONCATENATION", kEveryType, 6},
    {"SPLIT", "filsu", 6},
    {"DEPTH_TO_SPACE SPACE_TO_DEPTH SPLIT_V", "filsu"},
    {"PAD PADV2", kEveryType, 5},
    {"MIRROR_PAD", kEveryType, kAny, 5, Empties::Fail},
    {"SLICE STRIDED_SLICE", kEveryType, kAny, 5},
    {"TRANSPOSE", kEveryType, 8, 6},
    {"REVERSE_V2 SQUEEZE", kEveryType, 8},
    {"BROADCAST_TO RESHAPE", kEveryType, kAny, 8},
};
// clang-format on

const Limits& limitsOf(const Op& op) {
  static const auto kByOp = [] {
    std::map<std::string_view, const Limits*> rows;
    for (const Limits& row : kLimits)
      forEachWord(row.ops, [&](std::string_view name) { rows[name] = &row; });
    return rows;
  }();
  static constexpr Limits kNone;
  const auto found = kByOp.find(op.name);
  return found == kByOp.end() ? kNone : *found->second;
}

char letterOf(DType dtype) {
  switch (dtype) {
    case DType::Float32: return 'f';
    case DType::Int32: return 'i';
    case DType::Int64: return 'l';
    case DType::Bool: return 'b';
    case DType::Int8: return 's';
    case DType::UInt8: return 'u';
    default: return '?';
  }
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
  const bool multiplies = node.inputCount() > 1 && !node.is("ADD") && !node.is("SUB");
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

std::string brokenSplit(const Graph& graph, const Node& node) {
  const Dims axis = graph.inputType(node, 0).values.value_or(Dims());
  const Dim size = axis.size() == 1 ? graph.inputType(node, 1).shape[axis[0]] : kUnknown;
  const Dim count = std::ssize(node.outputs);
  return isKnown(size) && count > 0 && size % count != 0
             ? fmt::format("cannot cut a size of {} into {} equal parts", size, count)
             : "";
}

std::string brokenConcatenation(const Graph& graph, const Node& node) {
  const TensorType& result = node.output();
  // Only the kernel for uint8 converts between scales.
  const auto fits = [&](Port input) {
    const QuantizationPtr& own = graph.typeOf(input).quantization;
    return own == result.quantization ||
           (own && result.quantization && result.dtype == DType::UInt8);
  };
  return byteSize(result.dtype) != 1 || std::ranges::all_of(node.inputs, fits)
             ? ""
             : "joins values that are not quantized alike";
}

}  // namespace

bool isUsualType(DType dtype) { return letterOf(dtype) != '?'; }

bool takesType(const Op& op, DType dtype) {
  return limitsOf(op).types.find(letterOf(dtype)) != std::string_view::npos;
}

int highestRankOf(const Op& op) { return limitsOf(op).rank; }

bool hasTooManyDimensions(const Graph& graph, const Node& node) {
  return rankAt(graph, node) > highestRankOf(*node.op);
}

bool needsNewestRuntime(const Graph& graph, const Node& node) {
  return rankAt(graph, node) > limitsOf(*node.op).olderRank;
}

std::optional<int> misreadEndOf(const Graph& graph, const Node& node) {
  if (!node.is("STRIDED_SLICE")) return std::nullopt;
  const Dims ends = graph.inputType(node, 2).values.value_or(Dims());
  // XNNPACK leaves all other slices to the builtin kernel.
  const bool isPlain = graph.inputType(node, 3).values == Dims(ends.size(), 1) &&
                       node.integer("ellipsis_mask") == 0 && node.integer("new_axis_mask") == 0 &&
                       node.integer("shrink_axis_mask") == 0 && !node.flag("offset");
  for (int axis = 0; isPlain && axis < std::min<Dim>(std::ssize(ends), 32); ++axis)
    if (ends[axis] == 0 && (node.integer("end_mask") >> axis & 1) == 0) return axis;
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
      (isEmpty(dataInputOf(node)) || (node.is("BATCH_MATMUL") && isEmpty(1))))
    return "reads an empty tensor, which LiteRT does not take there";
  if (misreadEndOf(graph, node) && (data.dtype == DType::Float32 || isQuantized))
    return "ends at 0, which XNNPACK takes for the far end";
  if (node.is("RANGE")) return brokenRange(graph, node);
  if (node.is("SPLIT")) return brokenSplit(graph, node);
  if (node.is("CONCATENATION")) return brokenConcatenation(graph, node);
  return ratioBeyond(graph, node, limitsOf(op).ratios.refused);
}

std::string riskOfOverflowAt(const Graph& graph, const Node& node) {
  // The bounds of an activation are counted in steps of the result, as int32.
  constexpr float kFinest = 6 / 0x1p30F;
  const QuantizationPtr& result = node.output().quantization;
  const bool isBounded = hasWord("RELU6 RELU_N1_TO_1", node.op->name) ||
                         hasWord("RELU6 RELU_N1_TO_1", node.text(kActivation));
  if (isBounded && result && result->scales[0] < kFinest)
    return "would have steps too fine for LiteRT to count the bounds of its activation";
  return ratioBeyond(graph, node, limitsOf(*node.op).ratios.unsafe);
}

}  // namespace grapnel::tflite
