#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// The elements of a small tensor of integers, where at least their number is known.
std::optional<Dims> valuesOf(const TensorType& type);

// What a shape rule sees: one node, the types of its inputs, and the outputs to fill in.
// Graphs may be malformed, so a port that does not exist reads as unknown and ignores writes.
class Inference {
 public:
  Inference(const Graph& graph, const Node& node, std::vector<TensorType>& outputs)
      : graph_(graph), node_(node), outputs_(outputs) {}

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  const Node& producer(int input) const { return graph_.producer(node_, input); }
  int inputCount() const { return node_.inputCount(); }
  int outputCount() const { return static_cast<int>(outputs_.size()); }

  const TensorType& input(int index) const { return graph_.inputType(node_, index); }
  const Shape& shape(int index) const { return input(index).shape; }
  const TensorType& type(Port tensor) const { return graph_.typeOf(tensor); }
  const Shape& shape(Port tensor) const { return type(tensor).shape; }
  std::optional<Dims> values(int index) const { return valuesOf(input(index)); }
  // Unset unless each of them is known.
  std::optional<Dims> knownValues(int index) const;
  Dim scalar(int index) const;
  // The shape that an input spells out.
  Shape shapeFromValues(int index) const;

  TensorType& output(int index = 0);
  void set(Shape shape) { output().shape = std::move(shape); }
  void set(int index, Shape shape) { output(index).shape = std::move(shape); }
  void setAll(const Shape& shape);
  void setValues(std::optional<Dims> values) { output().values = std::move(values); }
  // Makes an output the very tensor that an input is.
  void forward(int inputIndex, int outputIndex);

 private:
  const Graph& graph_;
  const Node& node_;
  std::vector<TensorType>& outputs_;
  TensorType discarded_;
};

// The types of a node's outputs, from those of its inputs. Calls are the business of `inferModel`.
std::vector<TensorType> inferOutputs(const Graph& graph, const Node& node);

// The graph in which the node's inputs have their presumed types; empty where they have no others.
std::optional<Graph> presumingInputs(const Graph& graph, const Node& node);

// Gives each unknown dimension a symbol that only this node makes.
void nameUnknownDims(NodeId node, std::vector<TensorType>& outputs);

}  // namespace grapnel
