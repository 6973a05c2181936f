#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "core/ops/reordering.h"

namespace grapnel::onnx {

namespace {

DType typeOfOutput(const Graph& graph, const Node& node, const Argument& output) {
  if (output.typeAttribute.empty()) return output.dtype;
  for (const Argument& input : node.op->signature.inputs)
    if (const DType given = graph.inputType(node, input.position).dtype;
        input.typeAttribute == output.typeAttribute && given != DType::Unknown &&
        !node.findAttribute(attr::dtype))
      return given;
  const auto* choices =
      std::get_if<std::vector<DType>>(node.op->signature.typeChoices.find(output.typeAttribute));
  if (choices && choices->size() == 1) return choices->front();
  if (node.findAttribute(attr::dtype)) return typeNumbered(node.integer(attr::dtype));
  return node.isAnyOf({op::Bernoulli, op::EyeLike, op::RandomNormalLike, op::RandomUniformLike})
             ? graph.inputType(node, 0).dtype
             : DType::Unknown;
}

const Dims& reversal(int rank) {
  static const auto kByRank = transformed(countingUp(0, kMaxRank + 1), [](Dim length) {
    Dims order(length);
    std::iota(order.rbegin(), order.rend(), 0);
    return order;
  });
  return kByRank[rank];
}

// Before version 14, further outputs are what asks for training.
bool trains(const Node& norm) {
  return norm.integerOr(attr::training_mode, std::ssize(norm.outputs) - 1) > 0;
}

void reorderResize(const Reading& at, Reorderer& to) {
  const Meaning read = meaningOf(at.graph, at.node);
  const auto* resize = read.get<meaning::Resize>();
  const auto* method = resize ? std::get_if<Stretching>(&resize->method) : nullptr;
  if (!method || std::ssize(method->scales) != to.rank() ||
      !departureAt(at.graph, at.node).empty() || !method->isPlain() ||
      wordOf(at, attr::keep_aspect_ratio_policy).starts_with("not_") ||
      (!resize->sizes && std::ranges::count(method->scales, 0) > 0))
    return to.refuse();
  const auto scales =
      transformed(to.permutation, [&](Dim axis) -> double { return method->scales[axis]; });
  // Engines interpolate only over the dimensions after the channels.
  if (method->interpolates() && (to.rank() < 4 || scales[0] != 1 || scales[1] != 1))
    return to.refuse();
  if (hasParameter(at, attr::axes)) return to.map(integersOf(at, attr::axes));
  if (const Integers sizes = integersOf(at, attr::sizes); sizes.values && !sizes.values->empty())
    return to.permute(sizes);
  to.set({attr::scales, inputIndex(at.node, attr::scales), DType::Float32},
         std::vector<float>(scales.begin(), scales.end()),
         Tensor::of(DType::Float32, {to.rank()}, scales));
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

  const Dims* permutation(const Graph& graph, const Node& node) const override {
    if (!node.is(op::Transpose)) return nullptr;
    if (const AttributeValue* order = node.findAttribute(attr::perm))
      return std::get_if<Dims>(order);
    const Shape& input = graph.inputType(node, 0).shape;
    return input.hasRank() ? &reversal(input.rank()) : nullptr;
  }

  std::string caveat(const Graph& graph, const Node& node) const override {
    if (node.is(op::BatchNormalization) && trains(node) && !node.findAttribute(attr::training_mode))
      return "its kernel trains only from version 14 on";
    if (node.integerOr(attr::storage_order, 0) != 0 && node.outputs.size() > 1)
      return "Grapnel counts its indices only by rows";
    return departureAt(graph, node);
  }

  std::optional<Norm> norm(const Node& node) const override {
    if (!node.is(op::BatchNormalization) || !node.op->kernel || node.inputCount() != 5 ||
        node.integerOr(attr::spatial, 1) == 0)
      return std::nullopt;
    const std::vector<Port>& in = node.inputs;
    const auto* epsilon = std::get_if<float>(node.findAttribute(attr::epsilon));
    const auto* momentum = std::get_if<float>(node.findAttribute(attr::momentum));
    if (!epsilon || !momentum) return std::nullopt;
    Norm norm{in[0], in[1], in[2], in[3], in[4], *epsilon, /*axis=*/1, trains(node)};
    norm.momentum = *momentum;
    return norm;
  }

  std::optional<NormWork> normWork(const Node& node) const override {
    return node.is(op::BatchNormalization) ? std::optional(NormWork{trains(node)}) : std::nullopt;
  }

  std::optional<Scanning> scanning(const Node& node) const override {
    // The first version has a batch dimension.
    if (!node.is(op::Scan) || node.op->version < 9) return std::nullopt;
    const auto list = [&](AttributeName name) { return node.attributeOr(name, Dims()); };
    return Scanning{static_cast<int>(std::clamp<Dim>(node.integerOr(attr::num_scan_inputs, 0), 0,
                                                     node.inputCount())),
                    {list(attr::scan_input_axes), list(attr::scan_input_directions)},
                    {list(attr::scan_output_axes), list(attr::scan_output_directions)}};
  }

  std::vector<Callee> callees(const Node& node) const override {
    if (node.is(Kind::If))
      return {{node.attributeOr(attr::then_branch, FunctionName()).name, true, 1},
              {node.attributeOr(attr::else_branch, FunctionName()).name, true, 1}};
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
    const auto* mode = std::get_if<std::string>(node.attributes.find(attr::mode));
    return mode && node.op->category == Category::Reshaping ? *mode : "";
  }

  bool isOpName(std::string_view name) const override {
    // Exporters number the second of a kind in a scope: Conv_1.
    const std::size_t end = name.find('_');
    return hasSchema(name.substr(0, end)) &&
           (end == std::string_view::npos ||
            name.find_first_not_of("0123456789", end + 1) == std::string_view::npos);
  }

  void reorder(Reorderer& to) const override {
    const Reading at{to.graph, to.node};
    if (at.node.is(op::LpNormalization)) to.map(at.axis(attr::axis));
    if (at.node.isAnyOf({op::Resize, op::Upsample})) reorderResize(at, to);
    if (!at.node.is(op::Pad)) return;
    hasParameter(at, attr::axes) ? to.map(integersOf(at, attr::axes))
                                 : to.permute(integersOf(at, attr::pads), 2);
  }

  std::optional<Node> transposing(const Graph& graph, const Node& node, int input) const override {
    // By then a Gemm needs no bias.
    constexpr int kWithoutBias = 13;
    if (!node.op->kernel || input < 0 || input > 1) return std::nullopt;
    if (node.is(op::MatMul) && node.op->version >= kWithoutBias &&
        graph.inputType(node, 0).shape.rank() == 2 && graph.inputType(node, 1).shape.rank() == 2 &&
        isFloating(node.output().dtype)) {
      Node product = node;
      product.op = &findOp("", op::Gemm, kWithoutBias);
      product.source = nullptr;
      return transposing(graph, product, input);
    }
    if (!node.is(op::Gemm)) return std::nullopt;
    const AttributeName flag = input == 0 ? attr::transA : attr::transB;
    const auto* isSet = std::get_if<std::int64_t>(node.findAttribute(flag));
    if (!isSet) return std::nullopt;
    Node product = node;
    product.attributes.set(flag, std::int64_t{*isSet == 0 ? 1 : 0});
    return product;
  }

  Blueprint withBias(const Node& layer, const ConstantPtr& bias) const override {
    Blueprint biased{layer, {{2, "bias", bias}}};
    biased.node.attributes.erase(attr::beta);
    return biased;
  }

  // Every version from 7 on has this form, and the writer names no version.
  Node raised(const Node& last, const Norm& norm) const override {
    Node node = last;
    node.op = &findOp("", op::BatchNormalization, std::max(last.op->version, kOldestOpset));
    node.attributes = {{attr::epsilon, static_cast<float>(norm.epsilon)}};
    return node;
  }
};

}  // namespace

const OpReader& reader() {
  static const Reader kReader;
  return kReader;
}

}  // namespace grapnel::onnx
