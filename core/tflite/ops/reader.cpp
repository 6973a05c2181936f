#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "core/ops/reordering.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/sequence_lstm.h"
#include "core/tflite/schema.h"

namespace grapnel::tflite {

namespace {

constexpr std::string_view kType = "type";

std::string prefixOf(int input) { return fmt::format("input{}_", input); }

void setQuantization(Node& node, const std::string& prefix, const QuantizationPtr& quantization) {
  if (!quantization) return;
  node.attributes.set(prefix + "scale", quantization->scales);
  node.attributes.set(prefix + "zero_point", quantization->zeroPoints);
  if (quantization->scales.size() > 1)
    node.attributes.set(prefix + "quantized_dimension", Dim{quantization->axis});
}

QuantizationPtr quantizationAt(const Node& node, const std::string& prefix) {
  const auto scales = node.attributeOr(prefix + "scale", std::vector<float>());
  if (scales.empty()) return {};
  return {std::make_shared<Quantization>(
      Quantization{scales, node.attributeOr(prefix + "zero_point", Dims()),
                   static_cast<int>(node.integerOr(prefix + "quantized_dimension", 0))})};
}

DType typeOfOutput(const Graph& graph, const Node& node, int port) {
  if (const Label* label = node.label(port);
      label && label->stored.dtype != DType::Unknown &&
      (node.labels->size() > 1 || !node.attributes.find(kType)))
    return label->stored.dtype;
  for (const AttributeName name : {AttributeName(kType), attr::out_type, attr::output_type})
    if (node.findAttribute(name)) return node.dtype(name);
  if (const std::optional<Pointwise> function = node.op->function; function && isTest(*function))
    return DType::Bool;
  if (node.is(op::WHERE)) return DType::Int64;
  if (node.isAnyOf({op::NON_MAX_SUPPRESSION_V4, op::RANK}) || (node.is(op::TOPK_V2) && port == 1))
    return DType::Int32;
  return graph.inputType(node, dataInputOf(node)).dtype;
}

// The quantization of each tensor that it reads or gives, of those that have one.
std::vector<QuantizationPtr> quantizationsAround(const Graph& graph, const Node& node) {
  std::vector<QuantizationPtr> all{quantizationOfOutput(node)};
  for (int port = 0; const Label* label = node.label(port); ++port)
    all.push_back(label->stored.quantization);
  for (const Port input : node.inputs) all.push_back(graph.typeOf(input).quantization);
  std::erase_if(all, [](const QuantizationPtr& quantization) { return !quantization; });
  return all;
}

// Empty for one that the schema does not know.
std::string activationOf(const Node& node) {
  // An LSTM has that of its cell there.
  if (lstm::isSequenceLstm(node))
    return node.attributeOr(kActivation, std::string()) == "TANH" ? "NONE" : "";
  return node.findAttribute(kActivation) ? node.attributeOr(kActivation, std::string()) : "NONE";
}

bool hasUnusualOptions(const Node& node) {
  const std::string activation = activationOf(node);
  return node.attributeOr(kGivesVariable, false) || node.attributeOr(attr::offset, false) ||
         node.attributes.find(attr::quant_spec) ||
         (node.findAttribute(attr::weights_format) &&
          node.attributeOr(attr::weights_format, std::string()) != "DEFAULT") ||
         (node.findAttribute(attr::padding) &&
          node.attributeOr(attr::padding, std::string()).empty()) ||
         (activation != "NONE" && (!isAmong(activation, {op::RELU, op::RELU6, op::RELU_N1_TO_1}) ||
                                   node.is(op::CONCATENATION)));
}

OpVariant variantFor(const Graph& graph, const Node& node) {
  if (hasUnusualOptions(node)) return OpVariant::Inert;
  const std::vector<QuantizationPtr> all = quantizationsAround(graph, node);
  const bool ignoresScale =
      node.is(op::SHAPE) || (node.is(op::CAST) && !quantizationOfOutput(node));
  const bool isAlike = all.empty() || ignoresScale ||
                       (onlyMoves(*node.op) && all[0]->scales.size() == 1 &&
                        std::ranges::count(all, all[0]) == std::ssize(all));
  if (!isAlike) return hasIntegerKernel(graph, node) ? OpVariant::Quantized : OpVariant::Inert;
  return activationOf(node) != "NONE" ? OpVariant::Fused : OpVariant::Plain;
}

class Reader : public OpReader {
 public:
  std::vector<TensorType> declaredOutputs(const Graph& graph, const Node& node) const override {
    std::vector<TensorType> outputs(node.labels ? node.labels->size()
                                                : std::max<std::size_t>(node.outputs.size(), 1));
    for (int port = 0; TensorType & output : outputs) {
      const Label* label = node.label(port);
      output.dtype = typeOfOutput(graph, node, port++);
      output.quantization = quantizationOfOutput(node);
      if (!output.quantization && label) output.quantization = label->stored.quantization;
      if (!output.quantization && onlyMoves(*node.op))
        output.quantization = graph.inputType(node, dataInputOf(node)).quantization;
      if (label && node.is(Kind::Argument)) output.shape = label->stored.shape;
      if (label && !node.op->inferShapes) output.presumeShape(label->stored.shape);
    }
    return outputs;
  }

  Interval activation(const Node& node) const override {
    return intervalOf(node.attributeOr(kActivation, std::string()));
  }

  std::vector<Callee> callees(const Node& node) const override {
    std::vector<Callee> all;
    for (const Attribute& attribute : node.attributes.items())
      if (const auto* function = std::get_if<FunctionName>(&attribute.value))
        all.push_back(
            {function->name, node.is(Kind::If) || node.is(Kind::While), node.is(Kind::If) ? 1 : 0});
    return all;
  }

  std::string remark(const Node& node) const override {
    if (node.op->category == Category::Input) return std::string(toString(node.output().dtype));
    const std::string activation = activationOf(node);
    return activation.empty() || activation == "NONE" ? "" : "+" + activation;
  }

  bool isOpName(std::string_view name) const override {
    return numberOf("BuiltinOperator", name) >= 0;
  }

  // No op permutes indices while the model runs.
  void reorder(Reorderer& to) const override {
    const Node& node = to.node;
    const std::vector<PortRole> roles = inputRoles(node);
    const auto isAxis = [&](Dim axis) { return isKnown(to.positions[axis]); };
    for (int input = 0; input < node.inputCount(); ++input) {
      const TensorType& type = to.graph.inputType(node, input);
      const bool isIndex = roles[input] != PortRole::Data && roles[input] != PortRole::Unaffected;
      if (isIndex &&
          (!constantBehind(to.graph, node.inputs[input]) || !type.values ||
           (roles[input] == PortRole::Axes && !std::ranges::all_of(*type.values, isAxis))))
        to.refuse(
            fmt::format("The input {} of {} is not constant", node.inputName(input), node.name));
      if (roles[input] == PortRole::Data && type.quantization &&
          type.quantization->scales.size() > 1)
        to.refuse(fmt::format("{} reads values that are quantized by channel", node.name));
    }
    if (node.is(op::STRIDED_SLICE))
      to.moveMasks({attr::begin_mask, attr::end_mask},
                   {attr::ellipsis_mask, attr::new_axis_mask, attr::shrink_axis_mask});
  }

  std::optional<Node> transposing(const Graph&, const Node& node, int input) const override {
    if (node.op != &builtinOp(op::BATCH_MATMUL) || input < 0 || input > 1) return std::nullopt;
    const AttributeName flag = input == 0 ? attr::adj_x : attr::adj_y;
    Node product = node;
    product.attributes.set(flag, !node.flag(flag));
    return product;
  }

  Blueprint withBias(const Node& layer, const ConstantPtr& bias) const override {
    return {layer, {{2, "bias", bias}}};
  }

  // The attributes hold all that a kernel needs, and all that tells two nodes apart.
  void complete(const Graph& graph, Node& node) const override {
    if (!node.op->registered || node.has(Trait::Implicit) || node.op->category == Category::Control)
      return;
    const Label* label = node.labels && node.labels->size() == 1 ? node.label(0) : nullptr;
    if (label && !node.attributes.find(kType) &&
        node.isAnyOf({op::CAST, op::DEQUANTIZE, op::QUANTIZE}))
      setOutputType(node, label->stored.dtype);
    if (label && !onlyMoves(*node.op) && !quantizationOfOutput(node))
      setQuantization(node, "", label->stored.quantization);
    const OpVariant variant = variantFor(graph, node);
    node.op = &variantOf(*node.op, variant);
    if (variant != OpVariant::Quantized && variant != OpVariant::Inert) return;
    if (label && !quantizationOfOutput(node)) setQuantization(node, "", label->stored.quantization);
    for (int input = 0; input < node.inputCount(); ++input)
      setQuantization(node, prefixOf(input), graph.inputType(node, input).quantization);
  }
};

}  // namespace

const OpReader& reader() {
  static const Reader kReader;
  return kReader;
}

int dataInputOf(const Node& node) {
  if (node.isAnyOf({op::CONV_3D_TRANSPOSE, op::ONE_HOT, op::SPARSE_TO_DENSE, op::TRANSPOSE_CONV}))
    return 2;
  return node.isAnyOf({op::FILL, op::SELECT, op::SELECT_V2, op::SPLIT}) ? 1 : 0;
}

void setOutputType(Node& node, DType dtype, const QuantizationPtr& quantization) {
  node.attributes.set(kType, dtype);
  setQuantization(node, "", quantization);
}

QuantizationPtr quantizationOfInput(const Node& node, int input) {
  return quantizationAt(node, prefixOf(input));
}
QuantizationPtr quantizationOfOutput(const Node& node) { return quantizationAt(node, ""); }

}  // namespace grapnel::tflite
