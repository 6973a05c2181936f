#include "core/tflite/files/versions.h"

#include <algorithm>

#include "core/graph/words.h"
#include "core/tflite/ops/ops.h"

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

bool isDilated(const Graph& graph, const Node& node) {
  return std::ranges::max(slideOf(graph, node).dilations) > 1;
}

bool isPerChannel(const Graph& graph, const Node& node) {
  const QuantizationPtr& quantization =
      graph.inputType(node, node.is("DEQUANTIZE") ? 0 : 1).quantization;
  return quantization && quantization->scales.size() > 1;
}

bool keepsDims(const Graph&, const Node& node) { return node.flag("keep_num_dims"); }

bool placesPixelsAnew(const Graph&, const Node& node) {
  return node.flag("half_pixel_centers") ||
         (node.flag("align_corners") && !node.is("RESIZE_BILINEAR"));
}

struct Need {
  std::string_view ops;
  Test test;
  int version;
};

// Apart, since other enums share some of these names.
namespace table {
using enum DType;

// clang-format off
constexpr Need kNeeds[] = {
    {"ADD ARG_MAX ARG_MIN AVERAGE_POOL_2D BATCH_MATMUL CONCATENATION DEPTH_TO_SPACE DEQUANTIZE GATHER "
     "LOGISTIC MAX_POOL_2D MAXIMUM MEAN MINIMUM MIRROR_PAD MUL PACK PAD PADV2 RELU RELU6 "
     "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SLICE SOFTMAX SPACE_TO_DEPTH SPLIT SPLIT_V STRIDED_SLICE "
     "SUB TANH TRANSPOSE UNPACK", takes<Int8>, 2},
    {"CONV_2D DEPTHWISE_CONV_2D", takes<Int8>, 3},
    {"FULLY_CONNECTED", takes<Int8>, 4},
    {"TRANSPOSE", takes<Int16>, 5},
    {"DEQUANTIZE", takes<Float16>, 3},
    {"SIGN", takes<Int32>, 2},
    {"SPLIT", takes<Int32>, 3},
    {"ADD SUB", takes<Int64>, 4},
    {"MUL", takes<Int64>, 5},
    {"GATHER STRIDED_SLICE TRANSPOSE", takes<Bool>, 3},
    {"FLOOR_DIV", takes<Float32>, 2},
    {"DIV", passesRank<4>, 2},
    {"MAXIMUM MINIMUM SUB", passesRank<4>, 3},
    {"PAD PADV2 STRIDED_SLICE TRANSPOSE", passesRank<4>, 4},
    {"SLICE", passesRank<4>, 5},
    {"TRANSPOSE", passesRank<5>, 6},
    {"BROADCAST_TO", always, 2},
    {"CONV_2D", isGrouped, 6},
    {"DEPTHWISE_CONV_2D", isDilated, 2},
    {"DEQUANTIZE", isPerChannel, 5},
    {"FULLY_CONNECTED", isPerChannel, 12},
    {"FULLY_CONNECTED", keepsDims, 5},
    {"FULLY_CONNECTED", hasInputs<2>, 6},
    {"TRANSPOSE_CONV", hasInputs<4>, 3},
    {"RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", placesPixelsAnew, 3},
};
// clang-format on
}  // namespace table

}  // namespace

int lowestVersion(const Graph& graph, const Node& node) {
  int version = 1;
  for (const Need& need : table::kNeeds)
    if (need.version > version && hasWord(need.ops, node.op->name) && need.test(graph, node))
      version = need.version;
  return version;
}

}  // namespace grapnel::tflite
