#include "core/tensorflow/dialect.h"

#include <fmt/format.h>

#include "core/analysis/model_inference.h"
#include "core/analysis/norms.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/ops/ops.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

Node make(OpName op, std::vector<Port> inputs, Attributes attributes) {
  return {
      .op = &tensorflowOp(op), .inputs = std::move(inputs), .attributes = std::move(attributes)};
}

Operand integers(int input, std::string_view name, const Dims& values) {
  return {input, name, Constant::ofInts(values, {std::ssize(values)})};
}

class TensorFlow : public Dialect {
 public:
  const Format& format() const override { return kTensorFlowFormat; }
  const Op& op(OpName name) const override { return tensorflowOp(name); }

  Node input(const TensorType& type) const override {
    return make(op::Placeholder, {},
                {{attr::dtype, type.dtype}, {attr::shape, withoutSymbols(type.shape)}});
  }

  Node constant(const ConstantPtr& value) const override { return constantNode(value); }

  Node identity(Port x, DType dtype) const override {
    return make(op::Identity, {x}, {{attr::T, dtype}});
  }

  std::optional<Node> relay(const std::vector<Port>& tensors,
                            const std::vector<DType>& dtypes) const override {
    if (tensors.size() == 1) return identity(tensors[0], dtypes[0]);
    return tensors.empty() ? make(op::NoOp, {}, {})
                           : make(op::IdentityN, tensors, {{attr::T, dtypes}});
  }

  Blueprint transpose(Port x, const Dims& permutation, DType dtype) const override {
    return {make(op::Transpose, {x}, {{attr::T, dtype}}), {integers(1, "perm", permutation)}};
  }

  Blueprint reshape(Port x, const Dims& dims, DType dtype) const override {
    return {make(op::Reshape, {x}, {{attr::T, dtype}}), {integers(1, "shape", dims)}};
  }

  Blueprint cast(Port x, DType to) const override {
    return {make(op::Cast, {x}, {{attr::DstT, to}})};
  }

  Blueprint bias(Port x, int rank, int axis, const Tensor& vector) const override {
    const std::string format(toString(layoutWithChannelsAt(axis, rank)));
    return {make(op::BiasAdd, {x}, {{attr::data_format, format}}),
            {{1, "bias", Constant::of(vector)}}};
  }

  std::string whyNoNormOp(const Node& last, const Norm& norm, const TensorType& x) const override {
    if (!isImage(x.shape))
      return fmt::format("{} normalizes the shape {}, and the op takes 4 or 5 dimensions",
                         last.name, toString(x.shape));
    if (layoutWithChannelsAt(norm.axis, x.shape.rank()) == Layout::Unknown)
      return fmt::format("{} normalizes along dimension {}, where no layout has its channels",
                         last.name, norm.axis);
    if (!isFloating(x.dtype) || x.dtype == DType::Float64)
      return fmt::format("{} normalizes {} values, which the op does not take", last.name,
                         toString(x.dtype));
    return "";
  }

  DType normVectorType(DType) const override { return DType::Float32; }

  // These two ops take any four or five letters, in any two orders.
  std::variant<Port, Blueprint> permutedWhenRun(const Graph& graph, Port indices, PortRole role,
                                                const Dims& permutation) const override {
    const OpName op = role == PortRole::Axes ? op::DataFormatDimMap : op::DataFormatVecPermute;
    const auto reordered = [&](const std::string& letters) {
      std::string moved;
      for (const Dim axis : permutation) moved += letters[axis];
      return moved;
    };
    const std::string from(toString(Layout::ChannelsLast, static_cast<int>(permutation.size())));
    if (const Node& producer = graph[indices.node];
        producer.is(op) && producer.text(attr::src_format) == from &&
        producer.text(attr::dst_format).size() == from.size() && producer.inputCount() == 1 &&
        producer.controls.empty() && reordered(producer.text(attr::dst_format)) == from)
      return producer.inputs[0];
    return Blueprint{
        make(op, {indices}, {{attr::src_format, from}, {attr::dst_format, reordered(from)}})};
  }

  int highestRank() const override { return 5; }

  // For a model that has functions and no signature. Its main graph then calls each function that
  // programs can call, and reads each variable.
  std::vector<std::string> callEndpoints(Model& model) const override {
    std::vector<std::string> outputs;
    Graph& graph = model.functions[0].graph;
    const auto add = [&](std::string name, Node node) {
      node.id = model.nextId++;
      node.name = std::move(name);
      return graph.put(std::move(node));
    };
    for (const Node* node : graph.nodes())
      if (node->is(op::VarHandleOp) && isNumeric(node->dtype(attr::dtype)))
        outputs.push_back(graph.nameOf(add(
            node->name + ".value",
            make(op::ReadVariableOp, {{node->id, 0}}, {{attr::dtype, node->dtype(attr::dtype)}}))));

    for (const Function& function : model.functions) {
      if (!function.exported) continue;
      // TensorFlow takes names such as __inference_<lambda>_7 for a function, and not for a node.
      std::string name = "call." + function.name;
      std::erase_if(name, [](char c) { return c == '<' || c == '>'; });
      const auto dtypeOf = [&](NodeId id) { return function.graph[id].dtype(); };
      const std::vector<Port> inputs = transformed(function.arguments, [&](NodeId id) {
        const Node& argument = function.graph[id];
        return add(name + "." + argument.name,
                   input({.dtype = argument.dtype(), .shape = argument.output().shape}));
      });
      const Port call = add(name, make(op::StatefulPartitionedCall, inputs,
                                       {{attr::f, FunctionName{function.name}},
                                        {attr::Tin, transformed(function.arguments, dtypeOf)},
                                        {attr::Tout, transformed(function.results, dtypeOf)}}));
      for (int port = 0; port < std::max<int>(std::ssize(function.results), 1); ++port)
        outputs.push_back(graph.nameOf({call.node, port}));
    }
    inferModel(model);
    return outputs;
  }

  Checker checkerFor(const Model& model) const override { return tensorflowChecker(model); }

  std::vector<std::string> write(const Model& model,
                                 const std::filesystem::path& path) const override {
    return writeTensorFlow(model, path);
  }
};

}  // namespace

const Dialect& tensorflowDialect() {
  static const TensorFlow kDialect;
  return kDialect;
}

Node constantNode(const ConstantPtr& value) {
  return make(op::Const, {}, {{attr::dtype, value->dtype}, {attr::value, value}});
}

}  // namespace grapnel
