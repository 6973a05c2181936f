#include "core/tflite/ops/limits.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

namespace {

// Other formats compute on quantized integers as they are, and LiteRT on what they stand for.
bool misreadsIntegers(const Graph& graph, const Node& node) {
  const TensorType& data = graph.inputType(node, dataInputOf(node));
  if (byteSize(data.dtype) != 1 || node.isAnyOf({op::CAST, op::DEQUANTIZE, op::SHAPE}))
    return false;
  return std::ranges::any_of(node.inputs, [&](Port input) {
    const TensorType& type = graph.typeOf(input);
    return type.dtype == data.dtype &&
           (type.quantization != data.quantization || (type.quantization && !onlyMoves(*node.op)));
  });
}

class LiteBuilder : public conversion::Builder {
 public:
  const Dialect& dialect() const override { return tflite::dialect(); }
  bool owns(const Node& node) const override { return isTfLite(node); }
  bool takes(DType dtype) const override { return isUsualType(dtype); }

  Built build(Lowering& to, const Meaning& meaning) const override {
    return meaning.visit([&](const auto& family) -> Built {
      if constexpr (requires { tflite::build(to, family); }) {
        return tflite::build(to, family);
      } else {
        return Refusal();
      }
    });
  }

  Node input(const Graph& graph, const Node& input) const override {
    const TensorType& type = input.output();
    return dialect().input({.dtype = type.dtype,
                            .shape = type.shape,
                            .quantization = quantizationByReaders(graph, {input.id, 0})});
  }

  Node result(const Node& result) const override {
    return {.op = &outputOp(), .inputs = result.inputs};
  }

  std::vector<std::string> notesOn(const Model& model) const override {
    for (const Node* node : model.graph().nodes())
      if (node->constant() && holdsInfinity(*node->constant()))
        return {
            fmt::format("{} holds an infinity, and LiteRT's sums and products stop at the largest "
                        "float: a softmax "
                        "that is masked whole gives equal shares there, and not NaN.",
                        node->name)};
    return {};
  }
};

}  // namespace

const conversion::Builder& builder() {
  static const LiteBuilder kBuilder;
  return kBuilder;
}

Built emit(Lowering& to, Node node) {
  node = to.prepared(std::move(node));
  const DType dtype = to.graph.inputType(node, dataInputOf(node)).dtype;
  std::string breach = breachAt(to.graph, node);
  if (breach.empty() && !node.op->kernel)
    breach = node.name + " does not take these quantized values.";
  const bool hasWrongType = misreadsIntegers(to.graph, node) || !takesType(*node.op, dtype);
  if (breach.empty() && !hasWrongType) return to.put(std::move(node));
  if (breach.empty()) breach = fmt::format("{} does not take {} values.", node.name, dtype);
  breach.pop_back();
  if (!hasWrongType && !hasTooManyDimensions(to.graph, node)) fail("its {}", breach);
  return Refusal{hasWrongType ? Lack::Type : Lack::Rank, "its " + breach, highestRankOf(*node.op)};
}

Built emit(Lowering& to, OpName op, std::vector<Port> inputs, Attributes attributes) {
  return emit(to, make(op, std::move(inputs), std::move(attributes)).node);
}

Port insist(Lowering& to, Node node) {
  const Built built = emit(to, std::move(node));
  if (const auto* refusal = std::get_if<Refusal>(&built)) fail("{}", refusal->why);
  return std::get<0>(built).at(0);
}

}  // namespace grapnel::tflite
