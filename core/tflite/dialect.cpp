#include "core/tflite/dialect.h"

#include <fmt/format.h>

#include "core/analysis/assumptions.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

class TfLite : public Dialect {
 public:
  const Format& format() const override { return kFormat; }
  const Op& op(OpName name) const override { return builtinOp(name); }

  Node input(const TensorType& type) const override {
    Node node{.op = &inputOp(), .attributes = {{attr::shape, withoutSymbols(type.shape)}}};
    setOutputType(node, type.dtype, type.quantization);
    return node;
  }

  Node constant(const ConstantPtr& value) const override {
    return {.op = &constantOp(), .attributes = {{std::string_view("value"), value}}};
  }

  Node identity(Port x, DType) const override { return {.op = &identityOp(), .inputs = {x}}; }

  Blueprint transpose(Port x, const Dims& permutation, DType) const override {
    return {make(op::TRANSPOSE, {x}).node, {integers(1, "perm", permutation)}};
  }

  Blueprint reshape(Port x, const Dims& dims, DType) const override {
    return {make(op::RESHAPE, {x}).node, {integers(1, "shape", dims)}};
  }

  Blueprint cast(Port x, DType to) const override {
    Blueprint cast = make(op::CAST, {x});
    setOutputType(cast.node, to);
    return cast;
  }

  Blueprint bias(Port x, int rank, int axis, const Tensor& vector) const override {
    Dims dims(std::max(rank - axis, 1), 1);
    dims[0] = vector.size();
    return {make(op::ADD, {x}).node, {{1, "bias", Constant::of(vector.reshaped(dims))}}};
  }

  std::string whyNoNormOp(const Node& last, const Norm&, const TensorType&) const override {
    return fmt::format("{} stays as arithmetic, since TFLite has no batch-norm op", last.name);
  }

  std::variant<Port, Blueprint> permutedWhenRun(const Graph&, Port sizes, PortRole,
                                                const Dims& permutation) const override {
    return Blueprint{make(op::GATHER, {sizes}).node, {integers(1, "order", permutation)}};
  }

  int highestRank() const override { return 5; }

  void declareOutputs(Model& model, const std::vector<std::string>& tensors) const override {
    declareResults(model, tensors, outputOp());
  }

  Checker checkerFor(const Model& model) const override {
    return
        [&model](int function, const Node& node) { return breachAt(model.graph(function), node); };
  }

  std::vector<std::string> write(const Model& model,
                                 const std::filesystem::path& path) const override {
    return writeModel(model, path);
  }
};

class Frozen : public TfLite {
  std::string whyNotRewritten() const override {
    return "The model writes a tensor twice, or quantizes one by others, so Grapnel leaves it as "
           "it is.";
  }
};

}  // namespace

const Dialect& dialect() {
  static const TfLite kDialect;
  return kDialect;
}

const Dialect& frozenDialect() {
  static const Frozen kDialect;
  return kDialect;
}

Blueprint make(OpName op, std::vector<Port> inputs, Attributes attributes) {
  return {{.op = &builtinOp(op), .inputs = std::move(inputs), .attributes = std::move(attributes)}};
}

Operand integers(int input, std::string_view name, const Dims& values) {
  return {input, name, Constant::ofInts(values, {std::ssize(values)})};
}

Node quantizedConstant(const ConstantPtr& value, Quantization quantization) {
  Node node = dialect().constant(value);
  setOutputType(node, value->dtype, {std::make_shared<Quantization>(std::move(quantization))});
  return node;
}

}  // namespace grapnel::tflite
