#include <mutex>
#include <set>

#include "core/ops/reordering.h"
#include "core/pytorch/ops/arguments.h"
#include "core/pytorch/strides.h"

namespace grapnel::pytorch {
namespace {

class Reader : public OpReader {
 public:
  std::vector<TensorType> declaredOutputs(const Graph& graph, const Node& node) const override {
    std::vector<TensorType> outputs(node.labels ? node.labels->size() : 1);
    for (int port = 0; TensorType & output : outputs) {
      const Label* label = node.label(port++);
      output.dtype = label ? label->stored.dtype : DType::Unknown;
      if (output.dtype == DType::Unknown) output.dtype = graph.inputType(node, 0).dtype;
      if (label && !node.op->inferShapes) output.presumeShape(label->stored.shape);
    }
    return outputs;
  }

  // The shapes that PyTorch traced are a witness to Grapnel's reading of each op.
  std::string shapeConflict(const Graph&, const Node& node) const override {
    for (int port = 0; port < std::ssize(node.outputs); ++port)
      if (const Label* label = node.label(port);
          label && !compatible(label->stored.shape, node.output(port).shape))
        return fmt::format("{} gives the shape {}, and PyTorch has recorded {}.", node.name,
                           toString(node.output(port).shape), toString(label->stored.shape));
    return "";
  }

  const Dims* permutation(const Graph& graph, const Node& node) const override {
    const auto transpose =
        node.is(Kind::Transpose) ? as<meaning::Transpose>(graph, node) : std::nullopt;
    if (!transpose || !transpose->order.values) return nullptr;
    // Most of these ops do not store their order as a list.
    static std::mutex mutex;
    static std::set<Dims> orders;
    const std::scoped_lock lock(mutex);
    return &*orders.insert(*transpose->order.values).first;
  }

  std::optional<Norm> norm(const Node& node) const override {
    if (!node.op->read || !normWork(node)) return std::nullopt;
    const auto input = [&](AttributeName name) -> std::optional<Port> {
      for (const auto& [own, port] : inputsOf(node))
        if (own == name) return port;
      return std::nullopt;
    };
    const auto mean = input(attr::running_mean);
    const auto variance = input(attr::running_var);
    if (!mean || !variance) return std::nullopt;
    Norm norm{node.inputs[0],    input(attr::weight),
              input(attr::bias), *mean,
              *variance,         node.attributeOr(attr::eps, 0.0F),
              /*axis=*/1,        node.attributeOr(attr::training, false)};
    norm.momentum = 1 - node.attributeOr(attr::momentum, 0.0F);
    return norm;
  }

  std::optional<NormWork> normWork(const Node& node) const override {
    if (node.op->category != Category::Normalization ||
        !isOf(node, {op::_native_batch_norm_legit_no_training, op::batch_norm}))
      return std::nullopt;
    return NormWork{node.attributeOr(attr::training, false)};
  }

  std::vector<Callee> callees(const Node& node) const override {
    if (node.is(Kind::If))
      return {{node.attributeOr(kTrueGraph, FunctionName()).name, true, 1},
              {node.attributeOr(kFalseGraph, FunctionName()).name, true, 1}};
    std::vector<Callee> all;
    for (const Attribute& attribute : node.attributes.items())
      if (const auto* function = std::get_if<FunctionName>(&attribute.value))
        all.push_back({function->name});
    return all;
  }

  std::string remark(const Node& node) const override {
    return node.has(Trait::Implicit) && node.op->category == Category::Input
               ? std::string(toString(node.output().dtype))
               : "";
  }

  MemoryFormat memoryFormat(const Node& node, int port) const override {
    const Strides* strides = stridesOf(node, port);
    return strides && strides->rank() > 1 ? strides->format() : MemoryFormat();
  }

  // A transpose is only a view here, so none is worth moving.
  void reorder(Reorderer& to) const override { to.refuse(); }

  Blueprint withBias(const Node& layer, const ConstantPtr& bias) const override {
    Node biased = layer;
    biased.op = &findOp(layer.op->name, {"input", "weight", "bias"});
    return {biased, {{2, attr::bias, bias}}};
  }
};

}  // namespace

const OpReader& reader() {
  static const Reader kReader;
  return kReader;
}

}  // namespace grapnel::pytorch
