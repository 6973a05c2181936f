#include "core/tensorflow/ops/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/norms.h"
#include "core/graph/words.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/shape_conflicts.h"
#include "core/tensorflow/ops/table.h"

namespace grapnel {

namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kColocation = "_class";
constexpr std::string_view kWith = "loc:@";

std::vector<TensorType> signatureOutputs(const Node& node) {
  std::vector<TensorType> outputs;
  outputs.reserve(node.op->signature.outputs.size());
  for (const Argument& argument : node.op->signature.outputs) {
    const auto& list = node.attribute<std::vector<DType>>(argument.typeListAttribute);
    for (int i = 0, length = node.lengthOf(argument); i < length; ++i) {
      DType& dtype = outputs.emplace_back().dtype;
      dtype = argument.typeAttribute.empty() ? argument.dtype : node.dtype(argument.typeAttribute);
      if (i < std::ssize(list)) dtype = list[i];
    }
  }
  return outputs;
}

// Graphs written by hand often leave out `T`. An input of the same type then tells it.
void completeTypes(const Graph& graph, const Node& node, std::vector<TensorType>& outputs) {
  const Signature& signature = node.op->signature;
  if (outputs.empty() || outputs[0].dtype != DType::Unknown) return;
  if (signature.inputs.empty() || signature.outputs[0].typeAttribute.empty()) return;
  if (signature.inputs[0].typeAttribute == signature.outputs[0].typeAttribute)
    outputs[0].dtype = graph.inputType(node, 0).dtype;
}

void useStoredShapes(const Node& node, std::vector<TensorType>& outputs) {
  // TensorFlow holds what a dataset gives to the shapes that it declares.
  const auto& declared = node.attribute<std::vector<Shape>>("output_shapes");
  for (std::size_t i = 0; i < std::min(declared.size(), outputs.size()); ++i)
    if (node.op->name.starts_with("IteratorGetNext")) outputs[i].shape = declared[i];

  const auto& stored = node.attribute<std::vector<Shape>>("_output_shapes");
  if (!node.op->registered) outputs.resize(stored.size());
  for (std::size_t i = 0; i < std::min(stored.size(), outputs.size()); ++i) {
    if (node.is(Kind::Argument)) outputs[i].shape = stored[i];
    outputs[i].presumeShape(stored[i]);
  }

  // In Grappler's dumps, a variable is an argument that says what it holds.
  const auto& shapes = node.attribute<std::vector<Shape>>("_handle_shapes");
  const auto& dtypes = node.attribute<std::vector<DType>>("_handle_dtypes");
  if (!outputs.empty() && shapes.size() == 1 && dtypes.size() == 1)
    outputs[0].contents = {{.dtype = dtypes[0], .shape = shapes[0]}};
}

Dims spatialPart(const Dims& values, Layout layout) {
  if (values.size() < 4) return {};
  return layout == Layout::ChannelsFirst ? Dims(values.begin() + 2, values.end())
                                         : Dims(values.begin() + 1, values.end() - 1);
}

bool slicesForwards(const Graph& graph, const Node& node) {
  const std::optional<Dims>& strides = graph.inputType(node, 3).values;
  return strides && std::ranges::all_of(*strides, [](Dim stride) { return stride > 0; }) &&
         node.integer("new_axis_mask") == 0 && node.integer("shrink_axis_mask") == 0;
}

bool worksWithinChannels(const Graph& graph, const Node& node, int axis) {
  const TensorType& x = graph.inputType(node, 0);
  const std::string& op = node.op->name;
  if (op == "Identity" || op == "StopGradient" || op == "Slice" || op == "Pad" || op == "MirrorPad")
    return true;
  if (op == "Cast") return isFloating(x.dtype);
  if (op == "StridedSlice") return slicesForwards(graph, node);
  if (op == "BatchToSpaceND" || op == "SpaceToBatchND") {
    const Dim blocks = graph.inputType(node, 1).shape[0];
    return isKnown(blocks) && axis > blocks;
  }
  const bool pools = op == "AvgPool" || op == "AvgPool3D" || op == "MaxPool" || op == "MaxPool3D";
  return (pools || op == "ResizeBilinear" || op == "ResizeNearestNeighbor") &&
         axis == channelAxis(node.dataFormat(), x.shape.rank()) &&
         (!pools || Shape(node.integers("ksize"))[axis] == 1);
}

// The shape in which a vector of output channels multiplies the weights.
Dims channelsIn(const Node& layer, const Dims& weights) {
  const auto rank = std::ssize(weights);
  if (rank < 2) return {};
  const Dim last = weights[rank - 1];
  const Dim before = weights[rank - 2];
  if (layer.is("DepthwiseConv2dNative")) return {before, last};
  const bool transposed =
      layer.op->name.find("BackpropInput") != std::string::npos || layer.flag("transpose_b");
  return transposed ? Dims{before, 1} : Dims{last};
}

class TensorFlowReader : public OpReader {
 public:
  std::vector<TensorType> declaredOutputs(const Graph& graph, const Node& node) const override {
    std::vector<TensorType> outputs = signatureOutputs(node);
    completeTypes(graph, node, outputs);
    if (!node.op->inferShapes) useStoredShapes(node, outputs);
    return outputs;
  }

  DType declaredDataType(const Node& node) const override { return node.dtype(); }

  std::string shapeConflict(const Graph& graph, const Node& node) const override {
    return shapeConflictAt(graph, node);
  }

  const Dims* permutation(const Graph& graph, const Node& node) const override {
    const std::optional<Dims>& order = graph.inputType(node, 1).values;
    return node.is(Kind::Transpose) && order ? &*order : nullptr;
  }

  Axes axes(const Graph& graph, const Node& node) const override {
    if (node.is(Kind::Squeeze)) return {node.integers("squeeze_dims")};
    return {graph.inputType(node, node.is(Kind::Concat) ? node.inputCount() - 1 : 1).values,
            node.flag("keep_dims")};
  }

  std::string equation(const Node& node) const override { return node.text("equation"); }

  Stencil stencil(const Graph& graph, const Node& node) const override {
    const Dims strides = spatialPart(node.integers("strides"), node.dataFormat());
    if (node.op->category == Category::Pooling)
      return {spatialPart(node.integers("ksize"), node.dataFormat()), strides};
    const Dims& filter = graph.inputType(node, 1).shape.dims();
    if (node.op->category != Category::Convolution || filter.size() < 4) return {};
    return {Dims(filter.begin(), filter.end() - 2), strides};
  }

  std::optional<WeightedLayer> layer(const Graph& graph, const Node& node) const override {
    if (!hasWord(
            "Conv2D Conv3D DepthwiseConv2dNative MatMul Conv2DBackpropInput Conv3DBackpropInputV2",
            node.op->name))
      return std::nullopt;
    const Dims& weights = graph.inputType(node, 1).shape.dims();
    const Layout layout = node.is("MatMul") ? Layout::ChannelsLast : node.dataFormat();
    return WeightedLayer{channelAxis(layout, node.output().shape.rank()), weights,
                         channelsIn(node, weights)};
  }

  std::optional<Norm> norm(const Node& node) const override {
    if (node.op->category != Category::Normalization || node.inputCount() != 5) return std::nullopt;
    const std::vector<Port>& in = node.inputs;
    const int rank = node.text("data_format").size() == 5 ? 5 : 4;
    const int axis = channelAxis(node.dataFormat(), rank);
    if (node.is("BatchNormWithGlobalNormalization"))
      return Norm{
          in[0], node.flag("scale_after_normalization") ? std::optional(in[4]) : std::nullopt,
          in[3], in[1],
          in[2], node.attribute<float>("variance_epsilon"),
          axis};
    if (!node.op->name.starts_with("FusedBatchNorm") ||
        node.op->name.find("Grad") != std::string::npos || node.dataFormat() == Layout::Unknown)
      return std::nullopt;
    return Norm{in[0], in[1],
                in[2], in[3],
                in[4], node.attribute<float>("epsilon"),
                axis,  node.flag("is_training")};
  }

  std::optional<NormWork> normWork(const Node& node) const override {
    const std::string op =
        node.op->category == Category::Normalization ? plainOpName(node.op->name) : "";
    if (op.find("FusedBatchNorm") == std::string::npos && op != "BatchNormWithGlobalNormalization")
      return std::nullopt;
    return NormWork{node.flag("is_training"), op.find("Grad") != std::string::npos,
                    node.text("activation_mode") == "Relu", node.integer("num_side_inputs") > 0};
  }

  std::optional<ChannelEffect> effectOnChannels(const Graph& graph, const Node& node,
                                                int axis) const override {
    if (const Dim block = node.integer("block_size");
        node.is("DepthToSpace") && axis == channelAxis(node.dataFormat(), 4))
      return ChannelEffect{.sources = multiply(block, block)};
    if (!worksWithinChannels(graph, node, axis)) return std::nullopt;
    return ChannelEffect{node.is("Pad") || node.is("SpaceToBatchND"),
                         node.op->name.starts_with("MaxPool")};
  }

  double multiplyAdds(const Graph& graph, const Node& node) const override {
    const std::string& op = node.op->name;
    const auto named = [&](std::string_view part) { return op.find(part) != std::string::npos; };
    const auto atLeastOne = [](Dim dim) { return static_cast<double>(std::max<Dim>(dim, 1)); };
    if (node.op->category == Category::MatrixProduct) {
      const bool transposed = node.flag("transpose_a") || node.flag("adj_x");
      return node.output().shape.leastElements() *
             atLeastOne(graph.inputType(node, 0).shape[transposed ? -2 : -1]);
    }
    if (node.op->category != Category::Convolution) return 0;
    // Each of the three forms applies the whole filter once at each position of the forward output.
    const Shape& filter =
        named("BackpropFilter") ? node.output().shape : graph.inputType(node, 1).shape;
    const Shape& forward = named("Backprop") ? graph.inputType(node, 2).shape : node.output().shape;
    const Dim channels = forward[channelAxis(node.dataFormat(), forward.rank())];
    return filter.leastElements() * forward.leastElements() / atLeastOne(channels);
  }

  std::vector<Callee> callees(const Node& node) const override {
    const bool branches = node.is(Kind::If) || node.is(Kind::Case);
    std::vector<Callee> all;
    const auto add = [&](const std::string& name, bool direct) {
      all.push_back({name, direct, branches ? 1 : 0, node.flag("_XlaMustCompile")});
    };
    if (node.is(Kind::While) || node.is(Kind::If)) {
      for (const char* part :
           branches ? std::array{"then_branch", "else_branch"} : std::array{"cond", "body"})
        add(node.attribute<FunctionName>(part).name, true);
      return all;
    }
    if (!node.op->registered) add(node.op->name, true);
    for (const Attribute& attribute : node.attributes.items()) {
      if (const auto* function = std::get_if<FunctionName>(&attribute.value))
        add(function->name, branches || node.is(Kind::Call));
      if (const auto* functions = std::get_if<std::vector<FunctionName>>(&attribute.value))
        for (const FunctionName& function : *functions)
          add(function.name, branches || node.is(Kind::Call));
    }
    return all;
  }

  std::string storage(const Node& node) const override {
    if (!node.findAttribute("shared_name")) return "";
    const std::string& shared = node.text("shared_name");
    return node.text("container") + "/" + (shared.empty() ? node.name : shared);
  }

  Strings companions(const Node& node) const override {
    Strings names;
    for (const std::string& group : node.attribute<Strings>(kColocation))
      if (group.starts_with(kWith)) names.push_back(group.substr(kWith.size()));
    return names;
  }

  std::string remark(const Node& node) const override {
    if (!node.text("dst_format").empty())
      return (node.is("DataFormatDimMap") ? "axis " : "dims ") +
             node.text("dst_format").substr(0, 2);
    Strings parts = node.attribute<std::vector<std::string>>("fused_ops");
    std::ranges::replace(parts, "BiasAdd", "Bias");
    std::ranges::replace(parts, "FusedBatchNorm", "Norm");
    if (node.integer("num_side_inputs") > 0) parts.emplace_back("Add");
    if (node.text("activation_mode") == "Relu") parts.emplace_back("Relu");
    return parts.empty() ? "" : fmt::format("+{}", fmt::join(parts, "+"));
  }

  bool isOpName(std::string_view name) const override { return findOpRow(name) != nullptr; }

  Reordering reordered(const Graph&, const Node& node, const Dims& permutation) const override {
    return permutedAttributes(node, permutation);
  }

  std::optional<Node> transposing(const Graph&, const Node& node, int input) const override {
    const bool plain = node.is("MatMul");
    if (input < 0 || input > 1 || !isFloating(node.output().dtype) ||
        (!plain && !node.op->name.starts_with("BatchMatMul")))
      return std::nullopt;
    const char* flag =
        (plain ? std::array{"transpose_a", "transpose_b"} : std::array{"adj_x", "adj_y"}).at(input);
    Node product = node;
    product.attributes.set(flag, !node.flag(flag));
    return product;
  }

  Blueprint onValue(const Graph& graph, const Node& node) const override {
    Blueprint plain{node};
    if (node.is("VariableShape")) {
      plain.node.op = &tensorflowOp("Shape");
      plain.node.attributes.set("T", graph.inputType(node, 0).dtype);
      return plain;
    }
    plain.node.op = &tensorflowOp(node.is("ResourceGather") ? "GatherV2" : "GatherNd");
    plain.node.attributes = {{"Tparams", node.dtype("dtype")},
                             {"Tindices", node.dtype("Tindices")}};
    if (!node.is("ResourceGather")) return plain;
    plain.operands = {{2, "axis", Constant::ofInts({node.integer("batch_dims")}, Shape::scalar())}};
    plain.node.attributes.set("batch_dims", node.integer("batch_dims"));
    plain.node.attributes.set("Taxis", DType::Int32);
    return plain;
  }

  Node raised(const Node& last, const Norm& norm) const override {
    const int rank = last.output().shape.rank();
    Node node = last;
    node.op = &tensorflowOp("FusedBatchNormV3");
    node.attributes = {
        {"epsilon", static_cast<float>(norm.epsilon)},
        {"data_format", std::string(toString(layoutWithChannelsAt(norm.axis, rank), rank))},
        {"is_training", norm.training}};
    return node;
  }

  void complete(const Graph& graph, Node& node) const override {
    const auto& arguments = node.op->signature.inputs;
    const auto setIfAbsent = [&](const std::string& key, AttributeValue value) {
      if (!key.empty() && !node.attributes.find(key)) node.attributes.set(key, std::move(value));
    };
    // The first list takes the inputs that the single arguments leave over.
    auto spare = node.inputCount() - std::ranges::count_if(arguments, [](const Argument& argument) {
                   return argument.lengthAttribute.empty() && argument.typeListAttribute.empty();
                 });
    int input = 0;
    for (const Argument& argument : arguments) {
      if (!argument.lengthAttribute.empty())
        setIfAbsent(argument.lengthAttribute, std::exchange(spare, 0));
      if (!argument.typeListAttribute.empty()) {
        std::vector<DType> types;
        for (; spare > 0; --spare)
          types.push_back(graph.inputType(node, input + static_cast<int>(types.size())).dtype);
        setIfAbsent(argument.typeListAttribute, types);
      }
      setIfAbsent(argument.typeAttribute, graph.inputType(node, input).dtype);
      input += node.lengthOf(argument);
    }
  }

  void setShape(Node& input, const Shape& shape) const override {
    input.attributes.set("shape", shape);
    forgetStoredShapes(input);
  }

  void forgetStoredShapes(Node& node) const override {
    node.attributes.erase("_output_shapes");
    if (node.is(Kind::While) || node.is(Kind::If) || node.is(Kind::Case))
      node.attributes.erase("output_shapes");
  }

  void forgetCompanion(Node& node, std::string_view name) const override {
    Strings groups = name.empty() ? Strings() : node.attribute<Strings>(kColocation);
    std::erase(groups, fmt::format("{}{}", kWith, name));
    node.attributes.erase(kColocation);
    if (!groups.empty()) node.attributes.set(kColocation, std::move(groups));
  }
};

}  // namespace

const OpReader& tensorflowReader() {
  static const TensorFlowReader kReader;
  return kReader;
}

}  // namespace grapnel
