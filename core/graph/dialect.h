#pragma once

#include <filesystem>
#include <functional>
#include <variant>

#include "core/graph/model.h"
#include "core/graph/op_reader.h"

namespace grapnel {

// How shared code builds, checks and writes the nodes of one format, at one version of it.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual const Format& format() const = 0;
  // A sentence on why it cannot build nodes at this version; empty if it can.
  virtual std::string whyNotRewritten() const { return ""; }
  // For the code of this dialect.
  virtual const Op& op(OpName name) const = 0;

  virtual Node input(const TensorType& type) const = 0;
  virtual Node constant(const ConstantPtr& value) const = 0;
  virtual Node identity(Port x, DType dtype) const = 0;
  // One node that passes all of these on, and can wait for others. Empty where the format needs
  // none.
  virtual std::optional<Node> relay(const std::vector<Port>&, const std::vector<DType>&) const {
    return std::nullopt;
  }
  virtual Blueprint transpose(Port x, const Dims& permutation, DType dtype) const = 0;
  // One of the sizes may be −1.
  virtual Blueprint reshape(Port x, const Dims& dims, DType dtype) const = 0;
  // Whether a size of 0 there stands for that of the input.
  virtual bool reshapeCopiesSizes() const { return false; }
  virtual Blueprint cast(Port x, DType to) const = 0;
  // Adds a vector along the first or the last dimension after the batch.
  virtual Blueprint bias(Port x, int rank, int axis, const Tensor& vector) const = 0;
  // Why it has no one op for the batch norm that is spelled out up to this node; empty if it has.
  virtual std::string whyNoNormOp(const Node& last, const Norm& norm,
                                  const TensorType& x) const = 0;
  // The type in which that op takes its vectors.
  virtual DType normVectorType(DType data) const { return data; }
  // Axes or per-dimension values that only a run tells, in the new order. Only ports of those roles
  // need it.
  virtual std::variant<Port, Blueprint> permutedWhenRun(const Graph&, Port indices, PortRole,
                                                        const Dims& /*permutation*/) const {
    return indices;
  }
  // Its engines broadcast and pad up to this rank.
  virtual int highestRank() const { return kMaxRank; }

  // Makes these tensors the outputs, where the format declares those in the graph.
  virtual void declareOutputs(Model&, const std::vector<std::string>& /*tensors*/) const {}
  // For a model that is called past its main graph: lets that graph call all that others can, and
  // gives the names of the results.
  virtual std::vector<std::string> callEndpoints(Model&) const { return {}; }

  // Gives a sentence on how a node breaks the declaration of its op, or else nothing.
  using Checker = std::function<std::string(int function, const Node&)>;
  // The model must outlive it.
  virtual Checker checkerFor(const Model& model) const = 0;
  // Writes it whole or not at all. Gives a sentence for each part of the source that had to be left
  // behind.
  virtual std::vector<std::string> write(const Model& model,
                                         const std::filesystem::path& path) const = 0;
};

// The blueprint's node, reading the ports that `add` gives for its operands.
template <class Add>
Node assemble(Blueprint blueprint, Add add) {
  for (const Operand& operand : blueprint.operands) {
    if (operand.input >= blueprint.node.inputCount())
      blueprint.node.inputs.resize(operand.input + 1);
    blueprint.node.inputs[operand.input] = add(operand);
  }
  return std::move(blueprint.node);
}

}  // namespace grapnel
