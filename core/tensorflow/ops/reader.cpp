#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/norms.h"
#include "core/ops/reordering.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/meanings.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kWith = "loc:@";

std::vector<TensorType> signatureOutputs(const Node& node) {
  std::vector<TensorType> outputs;
  outputs.reserve(node.op->signature.outputs.size());
  for (const Argument& argument : node.op->signature.outputs) {
    const auto list = node.attributeOr(argument.typeListAttribute, std::vector<DType>());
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
  const auto declared = node.attributeOr(attr::output_shapes, std::vector<Shape>());
  for (std::size_t i = 0; i < std::min(declared.size(), outputs.size()); ++i)
    if (node.op->name.starts_with("IteratorGetNext")) outputs[i].shape = declared[i];

  const auto stored = node.attributeOr(attr::_output_shapes, std::vector<Shape>());
  if (!node.op->registered) outputs.resize(stored.size());
  for (std::size_t i = 0; i < std::min(stored.size(), outputs.size()); ++i) {
    if (node.is(Kind::Argument)) outputs[i].shape = stored[i];
    outputs[i].presumeShape(stored[i]);
  }

  // In Grappler's dumps, a variable is an argument that says what it holds.
  const auto shapes = node.attributeOr(attr::_handle_shapes, std::vector<Shape>());
  const auto dtypes = node.attributeOr(attr::_handle_dtypes, std::vector<DType>());
  if (!outputs.empty() && shapes.size() == 1 && dtypes.size() == 1)
    outputs[0].contents = {{.dtype = dtypes[0], .shape = shapes[0]}};
}

void reorderFormatAndWindow(Reorderer& to) {
  const Node& node = to.node;
  const int letters = node.op->layout.form == LayoutForm::Bias ? 4 : to.rank();
  to.set(attr::data_format, std::string(toString(opposite(node.dataFormat()), letters)));
  for (const auto& [name, width] : {std::pair{attr::strides, 1},
                                    {attr::ksize, 1},
                                    {attr::dilations, 1},
                                    {attr::explicit_paddings, 2}}) {
    const auto* values = std::get_if<Dims>(node.attributes.find(name));
    if (!values || values->empty()) continue;
    if (std::ssize(*values) != Dim{to.rank()} * width)
      return to.refuse(fmt::format("The attribute {} of {} has {} values for {} dimensions", name,
                                   node.name, values->size(), to.rank()));
    to.set(name, permuted(*values, to.permutation, width));
  }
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
    const int rank = node.formatName().size() == 5 ? 5 : 4;
    const int axis = channelAxis(node.dataFormat(), rank);
    const bool isOld = node.is(op::BatchNormWithGlobalNormalization);
    const auto* epsilon =
        std::get_if<float>(node.findAttribute(isOld ? attr::variance_epsilon : attr::epsilon));
    const auto* flag = std::get_if<bool>(
        node.findAttribute(isOld ? attr::scale_after_normalization : attr::is_training));
    if (!epsilon || !flag) return std::nullopt;
    if (isOld)
      return Norm{in[0], *flag ? std::optional(in[4]) : std::nullopt, in[3], in[1], in[2], *epsilon,
                  axis};
    if (!node.isAnyOf({op::FusedBatchNorm, op::FusedBatchNormV2, op::FusedBatchNormV3}) ||
        node.dataFormat() == Layout::Unknown)
      return std::nullopt;
    return Norm{in[0], in[1], in[2], in[3], in[4], *epsilon, axis, *flag};
  }

  std::optional<NormWork> normWork(const Node& node) const override {
    const std::string op =
        node.op->category == Category::Normalization ? plainOpName(node.op->name) : "";
    if (op.find("FusedBatchNorm") == std::string::npos &&
        op != op::BatchNormWithGlobalNormalization)
      return std::nullopt;
    return NormWork{node.attributeOr(attr::is_training, false),
                    op.find("Grad") != std::string::npos,
                    node.attributeOr(attr::activation_mode, std::string()) == op::Relu,
                    node.integerOr(attr::num_side_inputs, 0) > 0};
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
      all.push_back(
          {name, direct, branches ? 1 : 0, node.attributeOr(attr::_XlaMustCompile, false)});
    };
    if (node.is(Kind::While) || node.is(Kind::If)) {
      for (const AttributeName part : branches ? std::array{attr::then_branch, attr::else_branch}
                                               : std::array{attr::cond, attr::body})
        add(node.attributeOr(part, FunctionName()).name, true);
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
    if (!node.findAttribute(attr::shared_name)) return "";
    const auto shared = node.attributeOr(attr::shared_name, std::string());
    return node.attributeOr(attr::container, std::string()) + "/" +
           (shared.empty() ? node.name : shared);
  }

  Strings companions(const Node& node) const override {
    Strings names;
    for (const std::string& group : node.attributeOr(attr::_class, Strings()))
      if (group.starts_with(kWith)) names.push_back(group.substr(kWith.size()));
    return names;
  }

  std::string remark(const Node& node) const override {
    if (!node.attributeOr(attr::dst_format, std::string()).empty())
      return (node.is(op::DataFormatDimMap) ? "axis " : "dims ") +
             node.attributeOr(attr::dst_format, std::string()).substr(0, 2);
    Strings parts = node.attributeOr(attr::fused_ops, std::vector<std::string>());
    std::ranges::replace(parts, "BiasAdd", "Bias");
    std::ranges::replace(parts, "FusedBatchNorm", "Norm");
    if (node.integerOr(attr::num_side_inputs, 0) > 0) parts.emplace_back(op::Add);
    if (node.attributeOr(attr::activation_mode, std::string()) == op::Relu)
      parts.emplace_back(op::Relu);
    return parts.empty() ? "" : fmt::format("+{}", fmt::join(parts, "+"));
  }

  bool isOpName(std::string_view name) const override { return isInTable(name); }

  void reorder(Reorderer& to) const override {
    const LayoutFacts& layout = to.node.op->layout;
    if (layout.role == LayoutRole::Sensitive) return reorderFormatAndWindow(to);
    if (layout.form == LayoutForm::StridedSlice)
      to.moveMasks({attr::begin_mask, attr::end_mask},
                   {attr::ellipsis_mask, attr::new_axis_mask, attr::shrink_axis_mask});
    const Dim axis = layout.form == LayoutForm::Quantize ? to.node.integer(attr::axis) : -1;
    if (axis == -1) return;
    if (!isKnown(to.positions[axis]))
      to.refuse(
          fmt::format("{} quantizes along axis {}, which it does not have", to.node.name, axis));
    to.set(attr::axis, to.positions[axis]);
  }

  std::optional<Node> transposing(const Graph&, const Node& node, int input) const override {
    const bool plain = node.is(op::MatMul);
    if (input < 0 || input > 1 || !isFloating(node.output().dtype) ||
        (!plain && !node.op->name.starts_with("BatchMatMul")))
      return std::nullopt;
    const AttributeName flag = (plain ? std::array{attr::transpose_a, attr::transpose_b}
                                      : std::array{attr::adj_x, attr::adj_y})
                                   .at(input);
    const bool* isSet = std::get_if<bool>(node.findAttribute(flag));
    if (!isSet) return std::nullopt;
    Node product = node;
    product.attributes.set(flag, !*isSet);
    return product;
  }

  Blueprint onValue(const Graph& graph, const Node& node) const override {
    Blueprint plain{node};
    if (node.is(op::VariableShape)) {
      plain.node.op = &tensorflowOp(op::Shape);
      plain.node.attributes.set(attr::T, graph.inputType(node, 0).dtype);
      return plain;
    }
    plain.node.op = &tensorflowOp(node.is(op::ResourceGather) ? op::GatherV2 : op::GatherNd);
    plain.node.attributes = {{attr::Tparams, node.dtype(attr::dtype)},
                             {attr::Tindices, node.dtype(attr::Tindices)}};
    if (!node.is(op::ResourceGather)) return plain;
    plain.operands = {
        {2, "axis", Constant::ofInts({node.integer(attr::batch_dims)}, Shape::scalar())}};
    plain.node.attributes.set(attr::batch_dims, node.integer(attr::batch_dims));
    plain.node.attributes.set(attr::Taxis, DType::Int32);
    return plain;
  }

  Node raised(const Node& last, const Norm& norm) const override {
    const int rank = last.output().shape.rank();
    Node node = last;
    node.op = &tensorflowOp(op::FusedBatchNormV3);
    node.attributes = {
        {attr::epsilon, static_cast<float>(norm.epsilon)},
        {attr::data_format, std::string(toString(layoutWithChannelsAt(norm.axis, rank), rank))},
        {attr::is_training, norm.training}};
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

  void forgetStoredShapes(Node& node) const override {
    node.attributes.erase(attr::_output_shapes);
    if (node.is(Kind::While) || node.is(Kind::If) || node.is(Kind::Case))
      node.attributes.erase(attr::output_shapes);
  }

  void forgetCompanion(Node& node, std::string_view name) const override {
    Strings groups = name.empty() ? Strings() : node.attributeOr(attr::_class, Strings());
    std::erase(groups, fmt::format("{}{}", kWith, name));
    node.attributes.erase(attr::_class);
    if (!groups.empty()) node.attributes.set(attr::_class, std::move(groups));
  }
};

}  // namespace

const OpReader& tensorflowReader() {
  static const TensorFlowReader kReader;
  return kReader;
}

}  // namespace grapnel
