#pragma once

#include "core/graph/graph.h"
#include "core/graph/views.h"

namespace grapnel {

class Reorderer;

// How a tensor lies in memory, where that need not be the order of its dimensions.
struct MemoryFormat {
  // Empty in a format that has no such thing.
  std::string_view name;
  Layout layout = Layout::Unknown;
};

// What a format tells of its nodes beyond their meanings. By default, that is nothing.
class OpReader {
 public:
  virtual ~OpReader() = default;

  // What its signature says of its outputs and, for an op with no shape rule, what the file stores.
  virtual std::vector<TensorType> declaredOutputs(const Graph&, const Node& node) const {
    return std::vector<TensorType>(node.op->signature.outputs.size());
  }
  // For data whose maker does not tell.
  virtual DType declaredDataType(const Node&) const { return DType::Unknown; }
  // A sentence on how its shapes break a rule of this format alone; empty if they break none.
  virtual std::string shapeConflict(const Graph&, const Node&) const { return ""; }

  // Of a transpose, without a copy; null where only a run tells. Items may be unknown.
  virtual const Dims* permutation(const Graph& graph, const Node& node) const {
    const std::optional<Dims>& order = graph.inputType(node, 1).values;
    return node.is(Kind::Transpose) && order ? &*order : nullptr;
  }
  // Why engines do not do just what its meaning says, as the end of a sentence; empty if they do.
  virtual std::string caveat(const Graph&, const Node&) const { return ""; }
  // What it applies to the result of its meaning.
  virtual Interval activation(const Node&) const { return {}; }
  virtual std::optional<Norm> norm(const Node&) const { return std::nullopt; }
  virtual std::optional<NormWork> normWork(const Node&) const { return std::nullopt; }
  // Of a convolution or a matrix product that has no meaning.
  virtual double multiplyAdds(const Graph&, const Node&) const { return 0; }
  // For a loop, the condition comes first, then the body; for an If, `then` and `else`.
  virtual std::vector<Callee> callees(const Node&) const { return {}; }
  virtual std::optional<Scanning> scanning(const Node&) const { return std::nullopt; }
  // The same for all nodes that stand for the same state; empty for an op that cannot share any.
  virtual std::string storage(const Node&) const { return ""; }
  // The nodes that it asks to be placed with.
  virtual std::vector<std::string> companions(const Node&) const { return {}; }
  // A few words for its box, on what the op's name does not say.
  virtual std::string remark(const Node&) const { return ""; }
  virtual MemoryFormat memoryFormat(const Node&, int /*port*/) const { return {}; }
  virtual bool isOpName(std::string_view) const { return false; }

  // Adapts to transposed data what the node's meaning does not say where to find.
  virtual void reorder(Reorderer&) const {}

  // These give the node as it would be under other circumstances.
  // Empty unless it can swap the last two dimensions of this input as it reads them.
  virtual std::optional<Node> transposing(const Graph&, const Node&, int /*input*/) const {
    return std::nullopt;
  }
  // For a layer that takes a bias.
  virtual Blueprint withBias(const Node& layer, const ConstantPtr&) const { return {layer}; }
  // For a reader of a variable, given its value in place of its handle.
  virtual Blueprint onValue(const Graph&, const Node& node) const { return {node}; }
  // The one op, without its inputs, for the batch norm that is spelled out up to this node.
  virtual Node raised(const Node& last, const Norm&) const { return last; }

  // Sets what follows from its inputs.
  virtual void complete(const Graph&, Node&) const {}
  // In each format, an input has its shape in the same attribute.
  void setShape(Node& input, const Shape& shape) const {
    input.attributes.set(std::string_view("shape"), shape);
    forgetStoredShapes(input);
  }
  // By default, those of its labels.
  virtual void forgetStoredShapes(Node& node) const {
    node.relabel([](Label& label) { label.stored.shape = {}; });
  }
  // With no name, it forgets them all.
  virtual void forgetCompanion(Node&, std::string_view /*name*/) const {}
};

}  // namespace grapnel
