#include <fmt/ranges.h>

#include <algorithm>

#include "core/graph/words.h"
#include "core/tflite/files/litert.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

using Test = bool (*)(const Graph&, const Node&);

const TensorType& dataOf(const Graph& graph, const Node& node) {
  return graph.inputType(node, dataInputOf(node));
}

template <DType kType>
bool takes(const Graph& graph, const Node& node) {
  return dataOf(graph, node).dtype == kType;
}

template <int kRank>
bool passesRank(const Graph& graph, const Node& node) {
  return std::max(dataOf(graph, node).shape.rank(), node.output().shape.rank()) > kRank;
}

template <int kCount>
bool hasInputs(const Graph&, const Node& node) {
  return node.inputCount() == kCount;
}

bool always(const Graph&, const Node&) { return true; }

bool isGrouped(const Graph& graph, const Node& node) {
  return dataOf(graph, node).shape[-1] > graph.inputType(node, 1).shape[-1];
}

bool isDilated(const Graph&, const Node& node) {
  return std::ranges::any_of(windowOptions(3), [&](WindowOptions options) {
    return node.integerOr(options.dilation, 1) > 1;
  });
}

bool isPerChannel(const Graph& graph, const Node& node) {
  const QuantizationPtr& quantization =
      graph.inputType(node, node.is(op::DEQUANTIZE) ? 0 : 1).quantization;
  return quantization && quantization->scales.size() > 1;
}

bool hasBatchDims(const Graph&, const Node& node) { return node.integer(attr::batch_dims) != 0; }
bool isLine(const Graph& graph, const Node& node) { return dataOf(graph, node).shape.rank() == 3; }

bool keepsDims(const Graph&, const Node& node) { return node.flag(attr::keep_num_dims); }

bool isHybridPerChannel(const Graph& graph, const Node& node) {
  return takes<DType::Float32>(graph, node) && isPerChannel(graph, node);
}

template <DType kType>
bool takesOrGives(const Graph& graph, const Node& node) {
  return takes<kType>(graph, node) || node.output().dtype == kType;
}

bool broadcastsPastFour(const Graph& graph, const Node& node) {
  return passesRank<4>(graph, node) &&
         !provablyEqual(graph.inputType(node, 0).shape, graph.inputType(node, 1).shape);
}

bool scalesUp(const Graph& graph, const Node& node) {
  const QuantizationPtr& a = graph.inputType(node, 0).quantization;
  const QuantizationPtr& b = graph.inputType(node, 1).quantization;
  const QuantizationPtr& y = node.output().quantization;
  return a && b && y && a->scales[0] * b->scales[0] >= y->scales[0];
}

bool placesPixelsAnew(const Graph&, const Node& node) {
  return node.flag(attr::half_pixel_centers) ||
         (node.flag(attr::align_corners) && !node.is(op::RESIZE_BILINEAR));
}

struct Need {
  OpNames ops;
  Test test;
  int version;
};

struct Releases {
  OpNames ops;
  std::string_view releases;
};

// Apart, since other enums share some of these names.
namespace table {
using enum DType;
using namespace op;

// clang-format off
constexpr Need kNeeds[] = {
    {{ADD, ARG_MAX, ARG_MIN, AVERAGE_POOL_2D, BATCH_MATMUL, CONCATENATION, DEPTH_TO_SPACE,
      DEQUANTIZE, FLOOR_MOD, GATHER, LOGISTIC, MAX_POOL_2D, MAXIMUM, MEAN, MINIMUM, MIRROR_PAD, MUL,
      PACK, PAD, PADV2, REDUCE_MAX, REDUCE_MIN, RELU, RELU6, RESIZE_BILINEAR,
      RESIZE_NEAREST_NEIGHBOR, SLICE, SOFTMAX, SPACE_TO_DEPTH, SPLIT, SPLIT_V, STRIDED_SLICE, SUB,
      TANH, TRANSPOSE, UNPACK}, takes<Int8>, 2},
    {{BROADCAST_TO, CONV_2D, DEPTHWISE_CONV_2D, FILL, REVERSE_V2, TILE}, takes<Int8>, 3},
    {{FULLY_CONNECTED}, takes<Int8>, 4},
    {{RELU}, takes<UInt8>, 2},
    {{TRANSPOSE}, takes<Int16>, 5},
    {{DEQUANTIZE}, takes<Float16>, 3},
    {{SIGN}, takes<Int32>, 2},
    {{SPLIT}, takes<Int32>, 3},
    {{ABS}, takes<Int32>, 5},
    {{RANGE}, takes<Int64>, 2},
    {{ADD, SUB}, takes<Int64>, 4},
    {{MUL}, takes<Int64>, 5},
    {{FILL, REVERSE_V2}, takes<Bool>, 2},
    {{ARG_MAX, ARG_MIN, GATHER, STRIDED_SLICE, TRANSPOSE}, takes<Bool>, 3},
    {{GATHER_ND, PAD, PADV2}, takes<Bool>, 5},
    {{FLOOR_DIV}, takes<Float32>, 2},
    {{CAST}, takesOrGives<Int8>, 3},
    {{CAST}, takesOrGives<Float16>, 5},
    {{CAST}, takesOrGives<Float64>, 5},
    {{CAST}, takesOrGives<Int16>, 3},
    {{CAST}, takesOrGives<UInt32>, 2},
    {{CAST}, takesOrGives<UInt16>, 4},
    {{TOPK_V2}, takes<Int8>, 2},
    {{DYNAMIC_UPDATE_SLICE}, takes<Int64>, 2},
    {{GATHER}, hasBatchDims, 5},
    {{BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND}, isLine, 3},
    {{DIV}, broadcastsPastFour, 2},
    {{MAXIMUM, MINIMUM, SUB}, broadcastsPastFour, 3},
    {{PAD, PADV2, STRIDED_SLICE, TRANSPOSE}, passesRank<4>, 4},
    {{SLICE}, passesRank<4>, 5},
    {{TRANSPOSE}, passesRank<5>, 6},
    {{MUL}, scalesUp, 3},
    {{BROADCAST_TO}, always, 2},
    {{CONV_2D}, isGrouped, 6},
    {{DEPTHWISE_CONV_2D}, isDilated, 2},
    {{DEQUANTIZE}, isPerChannel, 5},
    {{FULLY_CONNECTED}, isHybridPerChannel, 12},
    {{FULLY_CONNECTED}, keepsDims, 5},
    {{FULLY_CONNECTED}, hasInputs<2>, 6},
    {{TRANSPOSE_CONV}, hasInputs<4>, 3},
    {{RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR}, placesPixelsAnew, 3},
};

// For the ops that rules build: the release that brought each version, from the first on.
constexpr Releases kReleases[] = {
    {{ADD}, "1.5.0 1.14.0 2.4.0 2.6.0"},
    {{AVERAGE_POOL_2D, CONCATENATION, MAX_POOL_2D, RELU6, RESHAPE, RELU_N1_TO_1, SOFTMAX,
      SPACE_TO_DEPTH}, "1.5.0 1.14.0"},
    {{CAST}, "1.5.0 2.7.0 2.8.0 2.9.0 2.12.0"},
    {{CONV_2D}, "1.5.0 1.14.0 1.14.0 2.3.0 2.4.0 2.9.0"},
    {{DEPTHWISE_CONV_2D}, "1.5.0 1.12.0 1.14.0"},
    {{FULLY_CONNECTED},
      "1.5.0 1.10.0 1.14.0 1.14.0 2.0.0 2.1.0 2.3.0 2.3.0 2.3.0 2.11.0 2.15.0 2.17.0"},
    {{MUL}, "1.5.0 1.14.0 1.15.0 2.3.0 2.6.0"},
    {{PAD}, "1.5.0 1.14.0 2.4.0 2.6.0 2.20.0"},
    {{RELU}, "1.5.0 2.1.0"},
    {{SPLIT}, "1.5.0 1.14.0 1.14.0"},
    {{DIV}, "1.6.0 2.3.0"},
    {{MEAN, SQUEEZE}, "1.6.0 1.14.0 1.15.0"},
    {{GATHER}, "1.6.0 1.14.0 1.15.0 2.4.0 2.5.0"},
    {{BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND}, "1.6.0 1.14.0 2.3.0"},
    {{LOCAL_RESPONSE_NORMALIZATION}, "1.5.0"},
    {{TOPK_V2}, "1.7.0 1.14.0"},
    {{BIDIRECTIONAL_SEQUENCE_LSTM, WHERE}, "1.14.0"},
    {{UNIDIRECTIONAL_SEQUENCE_LSTM}, "1.13.1"},
    {{IF, WHILE}, "1.15.0"},
    {{NON_MAX_SUPPRESSION_V4}, "2.1.0"},
    {{RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM}, "2.8.0"},
    {{DYNAMIC_UPDATE_SLICE}, "2.9.0 2.17.0"},
    {{ATAN2, UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_PROD, UNSORTED_SEGMENT_SUM}, "2.10.0"},
    {{UNSORTED_SEGMENT_MIN}, "2.11.0"},
    {{STRIDED_SLICE}, "1.6.0 1.14.0 2.1.0 2.2.0"},
    {{SUB}, "1.6.0 1.14.0 2.3.0 2.4.0"},
    {{TRANSPOSE}, "1.6.0 1.14.0 1.15.0 2.3.0 2.4.0 2.12.0"},
    {{EXP, RESIZE_BILINEAR}, "1.7.0 1.14.0 2.2.0"},
    {{PRELU}, "1.8.0"},
    {{ARG_MAX, ARG_MIN, FLOOR, NEG, SIN}, "1.9.0 1.14.0 2.9.0"},
    {{PADV2}, "1.9.0 1.14.0 2.4.0 2.6.0 2.20.0"},
    {{TRANSPOSE_CONV}, "1.9.0 2.2.0 2.3.0"},
    {{EXPAND_DIMS, POW, RSQRT, SHAPE, SQRT, SUM}, "1.10.0"},
    {{TILE}, "1.10.1 2.2.0 2.8.0"},
    {{LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR, PACK, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, UNPACK},
      "1.11.0 1.14.0"},
    {{SQUARE}, "1.12.0"},
    {{ABS}, "1.13.0 2.4.0 2.5.0 2.6.0 2.12.0"},
    {{FILL}, "1.13.0 2.3.0 2.5.0"},
    {{FLOOR_MOD}, "1.13.0 2.13.0"},
    {{RANGE}, "1.13.0 2.14.0"},
    {{DEQUANTIZE}, "1.13.1 1.14.0 1.15.0 2.2.0 2.7.0"},
    {{LEAKY_RELU, MIRROR_PAD, SPLIT_V}, "1.13.1 2.3.0"},
    {{RESIZE_NEAREST_NEIGHBOR}, "1.13.1 1.14.0 2.3.0"},
    {{CEIL, COS, ELU, EQUAL, FLOOR_DIV, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, LOG, LOG_SOFTMAX,
      LOGISTIC, MAXIMUM, MINIMUM, NOT_EQUAL, QUANTIZE, ROUND, TANH}, "1.14.0 1.14.0 2.3.0"},
    {{GATHER_ND}, "1.14.0 2.3.0 2.5.0 2.13.0 2.16.0"},
    {{REVERSE_V2}, "1.14.0 2.2.0 2.5.0"},
    {{SLICE}, "1.14.0 1.14.0 1.14.0 2.4.0 2.5.0"},
    {{HARD_SWISH}, "1.15.0"},
    {{DEPTH_TO_SPACE}, "2.1.0 2.5.0"},
    {{SELECT_V2}, "2.2.0"},
    {{BATCH_MATMUL}, "2.3.0 2.3.0"},
    {{CUMSUM}, "2.4.0"},
    {{BROADCAST_TO, CONV_3D}, "2.5.0 2.5.0 2.5.0"},
    {{CONV_3D_TRANSPOSE}, "2.6.0"},
    {{GELU}, "2.9.0"},
    {{SIGN}, "2.11.0 2.12.0"},
};
// clang-format on
}  // namespace table

}  // namespace

int lowestVersion(const Graph& graph, const Node& node) {
  int version = 1;
  for (const Need& need : table::kNeeds)
    if (need.version > version && node.isAnyOf(need.ops) && need.test(graph, node))
      version = need.version;
  return version;
}

Release::Release(std::string_view text) {
  for (std::size_t part = 0; const char letter : text) {
    if (letter == '.' && ++part < numbers_.size()) continue;
    if (letter < '0' || letter > '9' || numbers_[part] > INT16_MAX) break;
    numbers_[part] = numbers_[part] * 10 + (letter - '0');
  }
}

std::string Release::text() const { return fmt::format("{}", fmt::join(numbers_, ".")); }

Release oldestRuntimeFor(const Graph& graph, const Node& node, int version) {
  // That of LiteRT 2.4, whose limits Grapnel knows.
  Release release("2.21.0");
  if (needsNewestRuntime(graph, node)) return release;
  for (const auto& [ops, releases] : table::kReleases) {
    if (!node.isAnyOf(ops)) continue;
    forEachWord(releases, [&](std::string_view word) {
      if (--version == 0) release = Release(word);
    });
  }
  return release;
}

}  // namespace grapnel::tflite
