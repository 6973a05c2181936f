#include <algorithm>
#include <numeric>

#include "core/analysis/results.h"
#include "core/graph/words.h"
#include "core/onnx/ops/checker.h"
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/reordering.h"
#include "core/onnx/ops/signatures.h"

namespace grapnel::onnx {

namespace {

DType typeOfOutput(const Graph& graph, const Node& node, const Argument& output) {
  if (output.typeAttribute.empty()) return output.dtype;
  for (const Argument& input : node.op->signature.inputs)
    if (const DType given = graph.inputType(node, input.position).dtype;
        input.typeAttribute == output.typeAttribute && given != DType::Unknown &&
        !node.findAttribute("dtype"))
      return given;
  const auto* choices =
      std::get_if<std::vector<DType>>(node.op->signature.typeChoices.find(output.typeAttribute));
  return choices && choices->size() == 1 ? choices->front() : typeNumbered(node.integer("dtype"));
}

const Dims& reversal(int rank) {
  static const auto kByRank = [] {
    std::vector<Dims> all;
    for (int length = 0; length <= kMaxRank; ++length) {
      Dims& order = all.emplace_back(length);
      std::iota(order.rbegin(), order.rend(), 0);
    }
    return all;
  }();
  return kByRank[rank];
}

// The filter is in × out/groups × space, so a channel's place in it depends on its group.
void describeTransposed(const Dims& filter, Dim groups, WeightedLayer& layer) {
  if (groups < 1 || filter[0] % groups != 0) return;
  layer.weights = {groups, filter[0] / groups, filter[1],
                   product({filter.begin() + 2, filter.end()})};
  layer.channels = {groups, 1, filter[1], 1};
}

class Reader : public OpReader {
 public:
  std::vector<TensorType> declaredOutputs(const Graph& graph, const Node& node) const override {
    std::vector<TensorType> outputs(node.labels ? node.labels->size()
                                                : std::max<std::size_t>(node.outputs.size(), 1));
    const std::vector<Argument>& declared = node.op->signature.outputs;
    for (int port = 0; TensorType & output : outputs) {
      if (!declared.empty())
        output.dtype =
            typeOfOutput(graph, node, declared[std::min<std::size_t>(port, declared.size() - 1)]);
      const Label* label = node.label(port++);
      if (label && output.dtype == DType::Unknown) output.dtype = label->stored.dtype;
      if (label && !node.op->inferShapes && !node.is(Kind::If) && !node.is(Kind::Call))
        output.presumeShape(label->stored.shape);
    }
    return outputs;
  }

  std::string shapeConflict(const Graph& graph, const Node& node) const override {
    return shapeConflictAt(graph, node);
  }

  const Dims* permutation(const Graph& graph, const Node& node) const override {
    if (!node.is("Transpose")) return nullptr;
    if (node.findAttribute("perm")) return &node.integers("perm");
    const Shape& input = graph.inputType(node, 0).shape;
    return input.hasRank() ? &reversal(input.rank()) : nullptr;
  }

  Axes axes(const Graph& graph, const Node& node) const override {
    const Shape& input = graph.inputType(node, 0).shape;
    if (node.op->category == Category::Reduction)
      return {reducedAxes(graph, node), node.integer("keepdims") != 0};
    if (!node.is("Squeeze"))
      return {axesOf(graph, node, input.rank()),
              node.is("Gather") && graph.inputType(node, 1).shape.rank() == 1};
    if (const std::optional<Dims> named = axesOf(graph, node, input.rank());
        hasParameter(graph, node, "axes"))
      return {named && named->empty() ? std::nullopt : named};
    if (!input.isComplete()) return {};
    Dims ones;
    for (int axis = 0; axis < input.rank(); ++axis)
      if (input[axis] == 1) ones.push_back(axis);
    return {ones};
  }

  std::string equation(const Node& node) const override { return node.text("equation"); }

  Stencil stencil(const Graph& graph, const Node& node) const override {
    const bool slides =
        node.op->category == Category::Convolution || node.op->category == Category::Pooling;
    const std::optional<Slide> slide =
        slides && !node.is("RoiAlign") ? specifiedSlideOf(graph, node) : std::nullopt;
    return slide ? Stencil{slide->size, slide->strides} : Stencil();
  }

  std::optional<WeightedLayer> layer(const Graph& graph, const Node& node) const override {
    if (!node.op->kernel || !hasWord("Conv ConvTranspose Gemm MatMul", node.op->name))
      return std::nullopt;
    const Shape& shape = graph.inputType(node, 1).shape;
    WeightedLayer layer{.axis = node.is("MatMul") ? node.output().shape.rank() - 1 : 1,
                        .weights = shape.dims(),
                        .takesBias = !node.is("MatMul")};
    if (hasInput(graph, node, 2)) layer.bias = node.inputs[2];
    if (node.is("Gemm")) layer.biasFactor = node.attribute<float>("beta");
    if (!shape.isComplete() || shape.rank() < 2) return layer;
    if (node.is("ConvTranspose")) {
      describeTransposed(shape.dims(), node.integer("group"), layer);
    } else if (node.is("Conv") || node.integer("transB") != 0) {
      layer.channels = Shape(Dims(shape.rank(), 1)).with(0, shape[0]).dims();
    } else {
      layer.channels = {shape[-1]};
    }
    return layer;
  }

  std::optional<Norm> norm(const Node& node) const override {
    if (!node.is("BatchNormalization") || !node.op->kernel || node.inputCount() != 5 ||
        (node.findAttribute("spatial") && node.integer("spatial") == 0))
      return std::nullopt;
    const std::vector<Port>& in = node.inputs;
    // Before version 14, further outputs are what asks for training.
    const bool training = node.findAttribute("training_mode") ? node.integer("training_mode") != 0
                                                              : node.outputs.size() > 1;
    return Norm{in[0], in[1], in[2], in[3], in[4], node.attribute<float>("epsilon"), 1, training};
  }

  std::optional<NormWork> normWork(const Node& node) const override {
    if (!node.is("BatchNormalization")) return std::nullopt;
    return NormWork{node.integer("training_mode") != 0 || node.outputs.size() > 1};
  }

  std::optional<ChannelEffect> effectOnChannels(const Graph&, const Node& node,
                                                int axis) const override {
    if (axis != 1 || !node.op->kernel || node.outputs.size() != 1 ||
        !hasWord("AveragePool GlobalAveragePool GlobalMaxPool MaxPool", node.op->name))
      return std::nullopt;
    return ChannelEffect{node.integer("count_include_pad") != 0,
                         node.op->name.ends_with("MaxPool")};
  }

  double multiplyAdds(const Graph& graph, const Node& node) const override {
    const Shape& x = graph.inputType(node, 0).shape;
    const Shape& weights =
        graph.inputType(node, node.op->name.starts_with("QLinear") ? 3 : 1).shape;
    const auto atLeastOne = [](Dim size) { return static_cast<double>(std::max<Dim>(size, 1)); };
    if (node.op->category == Category::Convolution)
      return (node.is("ConvTranspose") ? x : node.output().shape).leastElements() *
             weights.leastElements() / atLeastOne(weights[0]);
    if (hasWord("GRU LSTM RNN", node.op->name))
      return atLeastOne(x[0]) * atLeastOne(x[1]) *
             (weights.leastElements() + graph.inputType(node, 2).shape.leastElements());
    if (node.op->category != Category::MatrixProduct) return 0;
    return node.output().shape.leastElements() *
           atLeastOne(x[node.integer("transA") != 0 ? 0 : -1]);
  }

  std::vector<Callee> callees(const Node& node) const override {
    if (node.is(Kind::If))
      return {{node.attribute<FunctionName>("then_branch").name, true, 1},
              {node.attribute<FunctionName>("else_branch").name, true, 1}};
    std::vector<Callee> all;
    for (const Attribute& attribute : node.attributes.items()) {
      if (const auto* function = std::get_if<FunctionName>(&attribute.value))
        all.push_back({function->name, attribute.name == kCallee});
      if (const auto* functions = std::get_if<std::vector<FunctionName>>(&attribute.value))
        for (const FunctionName& function : *functions) all.push_back({function.name});
    }
    return all;
  }

  std::string remark(const Node& node) const override {
    if (node.has(Trait::Implicit) && node.op->category == Category::Input)
      return std::string(toString(node.output().dtype));
    return node.op->category == Category::Reshaping && node.attributes.find("mode")
               ? node.text("mode")
               : "";
  }

  bool isOpName(std::string_view name) const override {
    // Exporters number the second of a kind in a scope: Conv_1.
    const std::size_t end = name.find('_');
    return hasSchema(name.substr(0, end)) &&
           (end == std::string_view::npos ||
            name.find_first_not_of("0123456789", end + 1) == std::string_view::npos);
  }

  Reordering reordered(const Graph& graph, const Node& node,
                       const Dims& permutation) const override {
    return onnx::reordered(graph, node, permutation);
  }

  std::optional<Node> transposing(const Graph& graph, const Node& node, int input) const override {
    // By then a Gemm needs no bias.
    constexpr int kWithoutBias = 13;
    if (!node.op->kernel || input < 0 || input > 1) return std::nullopt;
    if (node.is("MatMul") && node.op->version >= kWithoutBias &&
        graph.inputType(node, 0).shape.rank() == 2 && graph.inputType(node, 1).shape.rank() == 2 &&
        isFloating(node.output().dtype)) {
      Node product = node;
      product.op = &findOp("", "Gemm", kWithoutBias);
      product.source = nullptr;
      return transposing(graph, product, input);
    }
    if (!node.is("Gemm")) return std::nullopt;
    const char* flag = input == 0 ? "transA" : "transB";
    Node product = node;
    product.attributes.set(flag, std::int64_t{node.integer(flag) == 0 ? 1 : 0});
    return product;
  }

  Blueprint withBias(const Node& layer, const ConstantPtr& bias) const override {
    Blueprint biased{layer, {{2, "bias", bias}}};
    biased.node.attributes.erase("beta");
    return biased;
  }

  // Every version from 7 on has this form, and the writer names no version.
  Node raised(const Node& last, const Norm& norm) const override {
    Node node = last;
    node.op = &findOp("", "BatchNormalization", std::max(last.op->version, kOldestOpset));
    node.attributes = {{"epsilon", static_cast<float>(norm.epsilon)}};
    return node;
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

}  // namespace grapnel::onnx
