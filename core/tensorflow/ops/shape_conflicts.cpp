#include "core/tensorflow/ops/shape_conflicts.h"

#include <fmt/format.h>

#include "core/analysis/norms.h"
#include "core/ops/ports.h"

namespace grapnel {

namespace {

bool differ(Dim a, Dim b) { return isKnown(a) && isKnown(b) && a != b; }

// Whether the sizes differ along a dimension, counted from the end, in which `mayDiffer` is false.
template <class MayDiffer>
bool clash(const Shape& a, const Shape& b, MayDiffer mayDiffer) {
  for (int axis = -1; axis >= -std::min(a.rank(), b.rank()); --axis)
    if (differ(a[axis], b[axis]) && !mayDiffer(axis)) return true;
  return false;
}

bool misfits(const Graph& graph, const Node& node, int input) {
  const Shape& first = graph.inputType(node, 0).shape;
  const Shape& other = graph.inputType(node, input).shape;
  const Dim channels = node.dataFormat() == Layout::ChannelsFirst ? first[1] : first[-1];
  if (node.is("AddN") || node.is("Pack")) return !compatible(first, other);
  if (node.is("BiasAdd") || normOp(node)) return other[0] != 0 && differ(other[0], channels);
  if (input == 1 && (node.is("Conv2D") || node.is("Conv3D") || node.is("_FusedConv2D")))
    return isKnown(channels) && other[-2] > 0 && channels % other[-2] != 0;
  if (node.is("DepthwiseConv2dNative")) return differ(channels, other[-2]);
  if (input == 1 && (node.is("MatMul") || node.is("_FusedMatMul")))
    return differ(first[node.flag("transpose_a") ? 0 : 1], other[node.flag("transpose_b") ? 1 : 0]);
  if (node.is("Reshape")) return differ(first.elements(), node.output().shape.elements());
  if (node.op->layout.form == LayoutForm::Broadcast)
    return clash(first, other, [&](int axis) { return first[axis] == 1 || other[axis] == 1; });
  const auto& along = graph.inputType(node, node.inputCount() - 1).values;
  if (!node.is("ConcatV2") || input + 1 == node.inputCount() || !along || along->size() != 1 ||
      !isKnown(along->front()))
    return false;
  if (first.hasRank() && other.hasRank() && first.rank() != other.rank()) return true;
  return clash(first, other, [&, joined = first.resolveAxis(along->front())](int axis) {
    return first.resolveAxis(axis) == joined;
  });
}

// The input whose shape does not fit that of the first.
std::optional<int> misfitInput(const Graph& graph, const Node& node) {
  for (int input = 1; input < node.inputCount(); ++input)
    if (misfits(graph, node, input)) return input;
  return std::nullopt;
}

struct RankRule {
  std::string_view op;
  // For each of the first inputs, the rank that it must have.
  std::string_view ranks;
};

constexpr RankRule kRankRules[] = {{"Conv2D", "-4"},
                                   {"_FusedConv2D", "44"},
                                   {"DepthwiseConv2dNative", "44"},
                                   {"_FusedDepthwiseConv2dNative", "44"},
                                   {"Conv3D", "-5"},
                                   {"_FusedConv3D", "55"},
                                   {"Conv2DBackpropInput", "144"},
                                   {"MatMul", "22"},
                                   {"_FusedMatMul", "2211"},
                                   {"BiasAdd", "-1"},
                                   {"MaxPool", "4"},
                                   {"AvgPool", "4"},
                                   {"MaxPoolV2", "411"},
                                   {"MaxPool3D", "5"},
                                   {"AvgPool3D", "5"},
                                   {"LRN", "4"},
                                   {"FusedBatchNorm", "41111"},
                                   {"FusedBatchNormV2", "41111"},
                                   {"FusedBatchNormV3", "-1111"},
                                   {"_FusedBatchNormEx", "-1111"},
                                   {"ResizeBilinear", "41"},
                                   {"ResizeNearestNeighbor", "41"},
                                   {"ResizeBicubic", "41"},
                                   {"ResizeArea", "41"},
                                   {"DepthToSpace", "4"},
                                   {"SpaceToDepth", "4"},
                                   {"Transpose", "-1"},
                                   {"Pad", "-2"},
                                   {"PadV2", "-20"},
                                   {"MirrorPad", "-2"},
                                   {"Tile", "-1"}};

std::string wrongRank(const Graph& graph, const Node& node) {
  const auto* rule = std::ranges::find(kRankRules, node.op->name, &RankRule::op);
  for (int input = 0; rule != std::end(kRankRules) && input < std::ssize(rule->ranks); ++input) {
    const Shape& shape = graph.inputType(node, input).shape;
    if (const char rank = rule->ranks[input];
        rank != '-' && shape.hasRank() && shape.rank() != rank - '0')
      return fmt::format("{} takes its {} in {} dimensions, and gets the shape {}.", node.name,
                         node.inputName(input), rank, toString(shape));
  }
  return "";
}

bool windowExceedsInput(const Graph& graph, const Node& node) {
  const Shape& x = graph.inputType(node, 0).shape;
  const bool convolves = node.op->category == Category::Convolution &&
                         node.op->name.find("Backprop") == std::string::npos;
  if (node.text("padding") != "VALID" || (!convolves && !node.op->name.ends_with("Pool")))
    return false;
  const int first = node.dataFormat() == Layout::ChannelsFirst ? 2 : 1;
  for (int i = 0; i < x.rank() - 2; ++i) {
    const Dim size =
        convolves ? graph.inputType(node, 1).shape[i] : Shape(node.integers("ksize"))[first + i];
    const Dim dilation = std::max<Dim>(Shape(node.integers("dilations"))[first + i], 1);
    const Dim reach = multiply(subtract(size, 1), dilation);
    if (isKnown(reach) && isKnown(x[first + i]) && x[first + i] < reach) return true;
  }
  return false;
}

// What the op's shape function asks of its first input, where that input fails it.
std::string_view unmetDemand(const Graph& graph, const Node& node) {
  const Shape& x = graph.inputType(node, 0).shape;
  if (!x.hasRank()) return "";
  const Shape& second = graph.inputType(node, 1).shape;
  const auto isNoMultiple = [](Dim size, Dim of) {
    return isKnown(size) && of > 0 && size % of != 0;
  };
  if ((node.is("Transpose") || node.is("Pad") || node.is("MirrorPad") || node.is("Tile")) &&
      differ(second[0], x.rank()))
    return "as many dimensions as its second input lists";
  if (node.is("_FusedBatchNormEx") && isNoMultiple(x[channelAxis(node.dataFormat(), x.rank())], 4))
    return "a multiple of 4 channels";
  if (windowExceedsInput(graph, node)) return "an input as large as its window";
  if (node.is("Squeeze") && std::ranges::any_of(node.integers("squeeze_dims"), [&](Dim axis) {
        return !x.resolveAxis(axis) || differ(x[axis], 1);
      }))
    return "the size 1 in the dimensions that it drops";
  if (node.is("Unpack") && differ(x[node.integer("axis")], node.integer("num")))
    return "as many slices as it has outputs";
  return "";
}

}  // namespace

std::string shapeConflictAt(const Graph& graph, const Node& node) {
  if (const std::optional<int> input = misfitInput(graph, node))
    return fmt::format(
        "{} takes the shape {}, which does not fit its {} of {}.", node.name,
        toString(graph.inputType(node, 0).shape), node.inputName(*input),
        toString(node.is("Reshape") ? node.output().shape : graph.inputType(node, *input).shape));
  if (std::string conflict = wrongRank(graph, node); !conflict.empty()) return conflict;
  if (const std::string_view demand = unmetDemand(graph, node); !demand.empty())
    return fmt::format("{} takes the shape {}, and needs {}.", node.name,
                       toString(graph.inputType(node, 0).shape), demand);
  const auto& stored = node.attribute<std::vector<Shape>>("_output_shapes");
  // The shapes of a batch norm's reserve spaces differ between versions of TensorFlow.
  const auto ports = node.op->category == Category::Normalization
                         ? std::min<std::ptrdiff_t>(std::ssize(stored), 3)
                         : std::ssize(stored);
  for (int port = 0; port < ports; ++port)
    if (!compatible(stored[port], node.output(port).shape))
      return fmt::format("The file says that {} gives {}, but its inputs make that {}.",
                         graph.nameOf({node.id, port}), toString(stored[port]),
                         toString(node.output(port).shape));
  return "";
}

}  // namespace grapnel
