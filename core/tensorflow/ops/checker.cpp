// What TensorFlow checks when it imports a graph: the declarations of its ops, and their shapes.
#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "core/graph/tensor_name.h"
#include "core/ops/meaning.h"
#include "core/ops/queries.h"
#include "core/ops/shapes.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

using Types = std::vector<DType>;

bool isLegalName(std::string_view name) {
  const auto mayLead = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.';
  };
  const auto fits = [&](char c) { return mayLead(c) || c == '-' || c == '/' || c == '>'; };
  return name.empty() || (mayLead(name.front()) && std::ranges::all_of(name, fits));
}

bool givesReference(const Node& node, int port) {
  const std::vector<Argument>& outputs = node.op->signature.outputs;
  const std::vector<int> arguments = node.argumentIndices(outputs);
  return !node.op->registered ||
         (port < std::ssize(arguments) && outputs[arguments[port]].isReference);
}

std::string checkInputs(const Graph& graph, const Node& node) {
  if (!hasDeclaredInputs(node))
    return fmt::format("{} has {}, which does not fit a {}.", node.name,
                       counted(node.inputs.size(), "input"), node.op->name);
  int input = 0;
  for (const Argument& argument : node.op->signature.inputs) {
    const auto list = node.attributeOr(argument.typeListAttribute, Types());
    const DType single =
        argument.typeAttribute.empty() ? argument.dtype : node.dtype(argument.typeAttribute);
    for (int i = 0, length = node.lengthOf(argument); i < length; ++i, ++input) {
      const Node& producer = graph.producer(node, input);
      const int port = node.inputs[input].index;
      if (producer.op->registered && port >= std::ssize(producer.outputs))
        return fmt::format("{} reads output {} of {}, which has {}.", node.name, port,
                           producer.name, counted(producer.outputs.size(), "output"));
      if (argument.isReference && !givesReference(producer, port))
        return fmt::format("{} needs a variable as its {}, and {} is a {}.", node.name,
                           node.inputName(input), producer.name, producer.op->name);
      if (std::string breach = checkType(graph, node, input, list.empty() ? single : list[i]);
          !breach.empty())
        return breach;
    }
  }
  return "";
}

std::string checkConstant(const Node& node) {
  const Constant* value = node.constant();
  if (!value || value->dtype == node.dtype(attr::dtype)) return "";
  return fmt::format("{} is declared as {}, and holds {}.", node.name,
                     toString(node.dtype(attr::dtype)), toString(value->dtype));
}

class Checker {
 public:
  explicit Checker(const Model& model) : model_(model) {}

  std::string operator()(int function, const Node& node) const {
    const Graph& graph = model_.graph(function);
    if (node.is(op::_Retval))
      return node.inputCount() == 1 ? checkType(graph, node, 0, node.dtype()) : "";
    if (!isLegalName(node.name))
      return fmt::format("The name {} has a character that TensorFlow refuses.", node.name);
    if (!node.op->registered) return "";
    for (const AttributeDeclaration& declared : node.op->signature.attributes)
      if (std::string breach = checkAttribute(node, declared); !breach.empty()) return breach;
    for (const std::string& breach : {checkInputs(graph, node), checkConstant(node),
                                      function == 0 ? checkColocations(node) : ""})
      if (!breach.empty()) return breach;
    return "";
  }

 private:
  std::string checkColocations(const Node& node) const {
    for (const std::string& companion : node.reader().companions(node)) {
      if (!names_) names_.emplace(model_.graph());
      if (!names_->find(companion))
        return fmt::format("{} asks to be placed with {}, which is not in the graph.", node.name,
                           companion);
    }
    return "";
  }

  const Model& model_;
  mutable std::optional<NameIndex> names_;
};

constexpr int kAnyRank = -1;

// The rank that each of the first inputs of these ops must have.
struct RankRule {
  OpNames ops;
  std::initializer_list<int> ranks;
};

// clang-format off
constexpr RankRule kRankRules[] = {
    {{op::Conv2D}, {kAnyRank, 4}},
    {{op::Conv3D}, {kAnyRank, 5}},
    {{op::_FusedConv2D, op::DepthwiseConv2dNative, op::_FusedDepthwiseConv2dNative}, {4, 4}},
    {{op::_FusedConv3D}, {5, 5}},
    {{op::Conv2DBackpropInput}, {1, 4, 4}},
    {{op::MatMul}, {2, 2}},
    {{op::_FusedMatMul}, {2, 2, 1, 1}},
    {{op::BiasAdd, op::Tile, op::Transpose}, {kAnyRank, 1}},
    {{op::AvgPool, op::DepthToSpace, op::LRN, op::MaxPool, op::SpaceToDepth}, {4}},
    {{op::MaxPoolV2}, {4, 1, 1}},
    {{op::AvgPool3D, op::MaxPool3D}, {5}},
    {{op::FusedBatchNorm, op::FusedBatchNormV2}, {4, 1, 1, 1, 1}},
    {{op::FusedBatchNormV3, op::_FusedBatchNormEx}, {kAnyRank, 1, 1, 1, 1}},
    {{op::ResizeArea, op::ResizeBicubic, op::ResizeBilinear, op::ResizeNearestNeighbor}, {4, 1}},
    {{op::MirrorPad, op::Pad}, {kAnyRank, 2}},
    {{op::PadV2}, {kAnyRank, 2, 0}},
};
// clang-format on

std::string wrongRank(const Graph& graph, const Node& node) {
  for (const RankRule& rule : kRankRules) {
    if (!node.isAnyOf(rule.ops)) continue;
    for (int input = 0; const int rank : rule.ranks) {
      if (const Shape& shape = graph.inputType(node, input).shape;
          rank != kAnyRank && shape.hasRank() && shape.rank() != rank)
        return fmt::format("{} takes its {} in {} dimensions, and gets the shape {}.", node.name,
                           node.inputName(input), rank, toString(shape));
      ++input;
    }
  }
  return "";
}

// Where it is just one element too large, the result is empty.
bool windowExceedsInput(const Graph& graph, const Node& node) {
  if (node.attributeOr(attr::padding, std::string()) != "VALID") return false;
  const Meaning read = meaningOf(graph, node);
  const auto* convolution = read.get<meaning::Convolution>();
  const auto* pool = read.get<meaning::Pool>();
  if (!pool && (!convolution || convolution->transposed)) return false;
  const Slide& slide = pool ? pool->slide : convolution->slide;
  for (int item = 0; item < slide.dimensions(); ++item)
    if (const Dim size = graph.inputType(node, 0).shape[slide.axisOf(item)];
        isKnown(size) && size < slide.reach(item))
      return true;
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
  if (node.isAnyOf({op::MirrorPad, op::Pad, op::Tile, op::Transpose}) &&
      differ(second[0], x.rank()))
    return "as many dimensions as its second input lists";
  if (node.is(op::_FusedBatchNormEx) &&
      isNoMultiple(x[channelAxis(node.dataFormat(), x.rank())], 4))
    return "a multiple of 4 channels";
  if (windowExceedsInput(graph, node)) return "an input as large as its window";
  if (node.is(op::Squeeze) &&
      std::ranges::any_of(node.attributeOr(attr::squeeze_dims, Dims()),
                          [&](Dim axis) { return !x.resolveAxis(axis) || differ(x[axis], 1); }))
    return "the size 1 in the dimensions that it drops";
  if (node.is(op::Unpack) &&
      differ(x[node.integerOr(attr::axis, 0)], node.integerOr(attr::num, kUnknown)))
    return "as many slices as it has outputs";
  return "";
}

}  // namespace

Dialect::Checker tensorflowChecker(const Model& model) { return Checker(model); }

std::string tensorflowShapeConflict(const Graph& graph, const Node& node) {
  const Dim channels =
      graph.inputType(node, 0).shape[node.dataFormat() == Layout::ChannelsFirst ? 1 : -1];
  if (node.is(op::BiasAdd) && differ(graph.inputType(node, 1).shape[0], channels))
    return describeMisfit(graph, node, 1);
  if (std::string conflict = wrongRank(graph, node); !conflict.empty()) return conflict;
  if (const std::string_view demand = unmetDemand(graph, node); !demand.empty())
    return fmt::format("{} takes the shape {}, and needs {}.", node.name,
                       toString(graph.inputType(node, 0).shape), demand);
  const auto stored = node.attributeOr(attr::_output_shapes, std::vector<Shape>());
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
