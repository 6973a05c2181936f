#include "core/tensorflow/ops/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/norms.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/meanings.h"
#include "core/tensorflow/ops/shape_conflicts.h"
#include "core/tensorflow/ops/table.h"
#include "names/tensorflow.h"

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
    return tensorflowShapeConflict(graph, node);
  }

  std::string caveat(const Graph& graph, const Node& node) const override {
    if (node.op->category != Category::Convolution && node.op->category != Category::Pooling)
      return "";
    const auto [size, stride] = windowAcrossChannels({graph, node});
    return size == 1 && stride == 1 ? "" : "its kernel slides only over space";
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

  // The gradient of a filter applies all of it at each place of the forward result.
  double multiplyAdds(const Graph& graph, const Node& node) const override {
    const Shape& forward = graph.inputType(node, 2).shape;
    return node.output().shape.leastElements() *
           forward.with(channelAxis(node.dataFormat(), forward.rank()), 1).leastElements();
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

  bool isOpName(std::string_view name) const override { return isInTable(name); }

  void reorder(Reorderer& to) const override { reorderAttributes(to); }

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
