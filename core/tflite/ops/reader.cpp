#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/results.h"
#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/ops/ports.h"
#include "core/tflite/kernels/kernels.h"
#include "core/tflite/ops/checker.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/twins.h"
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
  const auto& scales = node.attribute<std::vector<float>>(prefix + "scale");
  if (scales.empty()) return {};
  return {std::make_shared<Quantization>(
      Quantization{scales, node.integers(prefix + "zero_point"),
                   static_cast<int>(node.integer(prefix + "quantized_dimension"))})};
}

DType typeOfOutput(const Graph& graph, const Node& node, int port) {
  if (const Label* label = node.label(port);
      label && label->stored.dtype != DType::Unknown &&
      (node.labels->size() > 1 || !node.attributes.find(kType)))
    return label->stored.dtype;
  for (const std::string_view name :
       {kType, std::string_view("out_type"), std::string_view("output_type")})
    if (node.findAttribute(name)) return node.attribute<DType>(name);
  const Op* twin = twinOf(*node.op);
  if (twin && port < std::ssize(twin->signature.outputs) &&
      twin->signature.outputs[port].dtype != DType::Unknown && !node.is("RESIZE_BILINEAR"))
    return twin->signature.outputs[port].dtype;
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

bool hasUnusualOptions(const Node& node) {
  const bool hasActivation = node.findAttribute(kActivation) && node.text(kActivation) != "NONE";
  return node.flag(kGivesVariable) || node.flag("offset") || node.attributes.find("quant_spec") ||
         (node.findAttribute("weights_format") && node.text("weights_format") != "DEFAULT") ||
         (node.findAttribute("padding") && node.text("padding").empty()) ||
         (hasActivation && (!hasWord("RELU RELU6 RELU_N1_TO_1", node.text(kActivation)) ||
                            node.is("CONCATENATION")));
}

Variety varietyFor(const Graph& graph, const Node& node) {
  if (hasUnusualOptions(node)) return Variety::Inert;
  const std::vector<QuantizationPtr> all = quantizationsAround(graph, node);
  const bool ignoresScale = node.is("SHAPE") || (node.is("CAST") && !quantizationOfOutput(node));
  const bool isAlike = all.empty() || ignoresScale ||
                       (onlyMoves(*node.op) && all[0]->scales.size() == 1 &&
                        std::ranges::count(all, all[0]) == std::ssize(all));
  if (!isAlike) return hasIntegerKernel(graph, node) ? Variety::Quantized : Variety::Inert;
  return node.findAttribute(kActivation) && node.text(kActivation) != "NONE" ? Variety::Fused
                                                                             : Variety::Plain;
}

Reordering mappedAxis(const Node& node, const Dims& permutation) {
  const Dim axis = Shape(inverseOf(permutation))[node.integer("axis")];
  if (!isKnown(axis))
    return {.whyNot = fmt::format("{} works along a dimension that it does not have", node.name)};
  return {{{"axis", axis}}};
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

  std::string shapeConflict(const Graph& graph, const Node& node) const override {
    return shapeConflictAt(graph, node);
  }

  const Dims* permutation(const Graph& graph, const Node& node) const override {
    const std::optional<Dims>& order = graph.inputType(node, 1).values;
    return node.is(Kind::Transpose) && order ? &*order : nullptr;
  }

  Axes axes(const Graph& graph, const Node& node) const override {
    if (node.is("SQUEEZE")) return {node.integers("squeeze_dims")};
    if (node.findAttribute("axis"))
      return {Dims{node.integer("axis")},
              node.is("GATHER") && graph.inputType(node, 1).shape.rank() == 1};
    return {graph.inputType(node, 1).values, node.flag("keep_dims")};
  }

  Stencil stencil(const Graph& graph, const Node& node) const override {
    if (node.op->category != Category::Convolution && node.op->category != Category::Pooling)
      return {};
    const Slide slide = slideOf(graph, node);
    return {slide.size, slide.strides};
  }

  std::optional<WeightedLayer> layer(const Graph& graph, const Node& node) const override {
    if (!hasWord("CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED", node.op->name) ||
        node.op != &builtinOp(node.op->name))
      return std::nullopt;
    const Shape& shape = graph.inputType(node, 1).shape;
    WeightedLayer layer{
        .axis = node.output().shape.rank() - 1, .weights = shape.dims(), .takesBias = true};
    if (node.inputCount() > 2 && !graph.producer(node, 2).is(Kind::Absent))
      layer.bias = node.inputs[2];
    const int axis = node.is("CONV_2D") || node.is("FULLY_CONNECTED") ? 0 : -1;
    if (shape.isComplete() && shape.rank() >= 2)
      layer.channels = Shape(Dims(shape.rank(), 1)).with(axis, shape[axis]).dims();
    return layer;
  }

  double multiplyAdds(const Graph& graph, const Node& node) const override {
    if (node.op->category != Category::Convolution && node.op->category != Category::MatrixProduct)
      return 0;
    const Shape& x = graph.inputType(node, dataInputOf(node)).shape;
    const auto atLeastOne = [](Dim size) { return static_cast<double>(std::max<Dim>(size, 1)); };
    if (node.is("BATCH_MATMUL"))
      return node.output().shape.leastElements() * atLeastOne(x[node.flag("adj_x") ? -2 : -1]);
    // All the weights are applied once at each place.
    const Shape& places = dataInputOf(node) == 0 ? node.output().shape : x;
    return graph.inputType(node, 1).shape.leastElements() * places.leastElements() /
           atLeastOne(places[-1]);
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
    const std::string& activation = node.text(kActivation);
    return activation.empty() || activation == "NONE" ? "" : "+" + activation;
  }

  bool isOpName(std::string_view name) const override {
    return numberOf("BuiltinOperator", name) >= 0;
  }

  Reordering reordered(const Graph& graph, const Node& node,
                       const Dims& permutation) const override {
    const std::vector<PortRole> roles = inputRoles(node);
    for (int input = 0; input < node.inputCount(); ++input) {
      const TensorType& type = graph.inputType(node, input);
      const bool isIndex = roles[input] != PortRole::Data && roles[input] != PortRole::Unaffected;
      if (isIndex &&
          (!constantBehind(graph, node.inputs[input]) || !type.values ||
           (roles[input] == PortRole::Axes && !std::ranges::all_of(*type.values, [&](Dim axis) {
              return Shape(permutation).resolveAxis(axis).has_value();
            }))))
        return {.whyNot = fmt::format("The input {} of {} is not constant", node.inputName(input),
                                      node.name)};
      if (roles[input] == PortRole::Data && type.quantization &&
          type.quantization->scales.size() > 1)
        return {.whyNot = fmt::format("{} reads values that are quantized by channel", node.name)};
    }
    if (node.is("SOFTMAX") || node.is("FULLY_CONNECTED")) {
      if (permutation.back() == std::ssize(permutation) - 1 &&
          (node.is("SOFTMAX") || node.flag("keep_num_dims")))
        return {};
      return {.whyNot = fmt::format("{} works along the last dimension only", node.name)};
    }
    if (node.is("GATHER") &&
        (node.integer("batch_dims") != 0 || !graph.inputType(node, 1).shape.hasRank() ||
         graph.inputType(node, 1).shape.rank() > 1))
      return {.whyNot = fmt::format("The indices of {} are no plain vector", node.name)};
    if (node.is("GATHER") || node.is(Kind::Concat)) return mappedAxis(node, permutation);
    const Op* twin = twinOf(*node.op);
    return twin ? twin->reader->reordered(graph, asTensorFlow(node, *twin), permutation)
                : Reordering();
  }

  std::optional<Node> transposing(const Graph&, const Node& node, int input) const override {
    if (node.op != &builtinOp("BATCH_MATMUL") || input < 0 || input > 1) return std::nullopt;
    const char* flag = input == 0 ? "adj_x" : "adj_y";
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
    if (label && !node.attributes.find(kType) && hasWord("CAST DEQUANTIZE QUANTIZE", node.op->name))
      setOutputType(node, label->stored.dtype);
    if (label && !onlyMoves(*node.op) && !quantizationOfOutput(node))
      setQuantization(node, "", label->stored.quantization);
    const Variety variety = varietyFor(graph, node);
    node.op = &varietyOf(*node.op, variety);
    if (variety != Variety::Quantized && variety != Variety::Inert) return;
    if (label && !quantizationOfOutput(node)) setQuantization(node, "", label->stored.quantization);
    for (int input = 0; input < node.inputCount(); ++input)
      setQuantization(node, prefixOf(input), graph.inputType(node, input).quantization);
  }

  void setShape(Node& input, const Shape& shape) const override {
    input.attributes.set("shape", shape);
    forgetStoredShapes(input);
  }

  void forgetStoredShapes(Node& node) const override { forgetLabelledShapes(node); }
};

}  // namespace

const OpReader& reader() {
  static const Reader kReader;
  return kReader;
}

int dataInputOf(const Node& node) {
  if (hasWord("CONV_3D_TRANSPOSE ONE_HOT SPARSE_TO_DENSE TRANSPOSE_CONV", node.op->name)) return 2;
  return hasWord("FILL SELECT SELECT_V2 SPLIT", node.op->name) ? 1 : 0;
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
