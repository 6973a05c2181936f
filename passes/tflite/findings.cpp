#include <ranges>

#include "core/graph/order.h"
#include "core/graph/words.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

// As LiteRT's gpu_compatibility.cc has them, which is newer than the list in its manual.
namespace gpu {
using namespace op;
// clang-format off
constexpr OpName kOps[] = {
    ABS, ADD, ADD_N, ATAN2, AVERAGE_POOL_2D, BATCH_MATMUL, BITCAST, CAST, CEIL, CONCATENATION,
    CONV_2D, COS, CUMSUM, DENSIFY, DEPTH_TO_SPACE, DEPTHWISE_CONV_2D, DEQUANTIZE, DIV,
    DYNAMIC_UPDATE_SLICE, ELU, EMBEDDING_LOOKUP, EQUAL, EXP, FLOOR, FLOOR_DIV, FLOOR_MOD,
    FULLY_CONNECTED, GATHER, GELU, GREATER, GREATER_EQUAL, HARD_SWISH, LEAKY_RELU, LESS, LESS_EQUAL,
    LOG, LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR, LOGISTIC, LSTM, MAX_POOL_2D, MAXIMUM, MEAN, MINIMUM,
    MIRROR_PAD, MUL, NEG, NOT_EQUAL, ONE_HOT, PACK, PAD, PADV2, POW, PRELU, QUANTIZE, REDUCE_ALL,
    REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, RELU, RELU6, RELU_N1_TO_1, RESHAPE,
    RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR, REVERSE_V2, RIGHT_SHIFT, ROUND, RSQRT, SELECT,
    SELECT_V2, SIGN, SIN, SLICE, SOFTMAX, SPACE_TO_DEPTH, SPLIT, SPLIT_V, SQRT, SQUARE,
    SQUARED_DIFFERENCE, STABLEHLO_BROADCAST_IN_DIM, STABLEHLO_CBRT, STABLEHLO_CLAMP,
    STABLEHLO_REMAINDER, STABLEHLO_SHIFT_LEFT, STRIDED_SLICE, SUB, SUM, TANH, TILE, TOPK_V2,
    TRANSPOSE, TRANSPOSE_CONV};
// clang-format on
}  // namespace gpu
constexpr std::string_view kCustomOnGpu =
    "Convolution2DTransposeBias MaxPoolingWithArgmax2D MaxUnpooling2D Resampler";
constexpr int kHighestRankOnGpu = 4;

// Empty if the delegate takes the node.
std::string whyNotOnGpu(const Graph& graph, const Node& node) {
  if (isCustom(*node.op) ? !hasWord(kCustomOnGpu, node.op->name)
                         : std::ranges::count(gpu::kOps, OpName(node.op->name)) == 0)
    return fmt::format("{} is a {}.", node, node.op->name);
  int rank = node.output().shape.rank();
  for (const Port input : node.inputs) rank = std::max(rank, graph.typeOf(input).shape.rank());
  if (rank > kHighestRankOnGpu)
    return fmt::format("{} works on {} dimensions, and the delegate takes {}.", node, rank,
                       kHighestRankOnGpu);
  if (node.isAnyOf({op::SLICE, op::STRIDED_SLICE, op::PAD, op::PADV2, op::MIRROR_PAD}) && rank < 3)
    return fmt::format("{} is a {} on fewer than 3 dimensions.", node, node.op->name);
  if (node.integerOr(attr::ellipsis_mask, 0) != 0 || node.integerOr(attr::new_axis_mask, 0) != 0 ||
      node.integerOr(attr::shrink_axis_mask, 0) != 0)
    return fmt::format("{} is a slice that has an ellipsis, or adds or drops dimensions.", node);
  return "";
}

bool quantizes(const Graph& graph, const Node& node) {
  return node.is(op::QUANTIZE) && isFloating(graph.inputType(node, 0).dtype);
}

// A weight that is only stored narrow does not count.
bool dequantizesData(const Graph& graph, const Node& node) {
  return node.is(op::DEQUANTIZE) && graph.inputType(node, 0).quantization &&
         graph.producer(node, 0).op->category != Category::Weight;
}

// The float ops on some way from a DEQUANTIZE to a QUANTIZE, in the order of the data.
std::vector<const Node*> floatIslands(const Graph& graph) {
  NodeSet afterIntegers;
  std::vector<const Node*> floats;
  for (const Node* node : topologicalOrder(graph)) {
    const bool follows = node->isOperation() && isFloating(node->output().dtype) &&
                         std::ranges::any_of(node->inputs, [&](Port input) {
                           return afterIntegers.contains(input.node);
                         });
    if (follows) floats.push_back(node);
    if (follows || dequantizesData(graph, *node)) afterIntegers.insert(node->id);
  }
  NodeSet island;
  for (const Node* node : floats | std::views::reverse)
    if (std::ranges::any_of(graph.uses(node->id), [&](const Use& use) {
          return island.contains(use.consumer) || quantizes(graph, graph[use.consumer]);
        }))
      island.insert(node->id);
  std::erase_if(floats, [&](const Node* node) { return !island.contains(node->id); });
  return floats;
}

}  // namespace

std::vector<Remark> remarksOn(const Context& context) {
  const Graph& graph = context.graph;
  std::vector<Remark> remarks;
  NodeSet haveIntegerForms;
  for (const Node* node : graph.nodes()) {
    if (!isTfLite(*node) || !node->isOperation()) continue;
    if (isCustom(*node->op))
      remarks.push_back({node->op->name.starts_with("Flex") ? "flex-op" : "custom-op", node,
                         fmt::format("{} is a {}.", *node, node->op->name)});
    if (std::string why = whyNotOnGpu(graph, *node); !why.empty())
      remarks.push_back({"not-on-gpu-delegate", node, std::move(why)});
    const Node& before = graph.producer(*node, 0);
    if ((quantizes(graph, *node) && dequantizesData(graph, before)) ||
        (dequantizesData(graph, *node) && quantizes(graph, before) &&
         graph.uses(before.id).size() == 1))
      remarks.push_back({"quantize-round-trip", node,
                         fmt::format("{} turns back what {} has just made.", *node, before),
                         before.output().bytes(),
                         static_cast<bool>(matchRoundTrip(context, *node))});
    if (matchIntegerOp(context, *node)) haveIntegerForms.insert(makerOf(graph, *node).id);
  }
  for (const Node* node : floatIslands(graph))
    remarks.push_back(
        {"float-island", node,
         fmt::format("{} is a {} on floats, between integer tensors.", *node, node->op->name), 0,
         haveIntegerForms.contains(node->id)});
  return remarks;
}

}  // namespace grapnel::tflite
