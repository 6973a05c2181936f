#pragma once

#include "core/ops/families.h"
#include "core/ops/meaning.h"
#include "passes/conversion/builder.h"
#include "passes/driver/draft.h"

namespace grapnel::conversion {

// The nodes of another format that do the work of one node. They are built in a copy of the graph,
// so that a builder or a legalization can still give up, by failing with the reason.
class Lowering {
 public:
  Lowering(const Context& context, const Builder& builder, const Node& node)
      : builder(builder),
        node(node),
        graph(graph_),
        graph_(context.graph),
        first_(context.nextId()) {}

  const Builder& builder;
  const Node& node;
  const Graph& graph;

  Shape shapeOf(Port x) const { return graph.typeOf(x).shape; }
  Shape resultShape(const Meaning& meaning) const { return resultsOf(graph, meaning)[0].shape; }
  DType resultType(const Meaning& meaning) const { return resultsOf(graph, meaning)[0].dtype; }
  DType typeOf(Port x) const { return graph.typeOf(x).dtype; }
  // These fail where it is not known.
  int rankOf(Port x) const;
  int axisOf(Port x, Dim axis) const { return known(shapeOf(x).resolveAxis(axis)); }
  Dims axesOf(Port x, const Integers& axes) const;
  Dim known(Dim size) const;
  template <class T>
  T known(std::optional<T> parameter) const {
    if (!parameter) failOnOpenSizes();
    return *std::move(parameter);
  }

  // Builds the meaning, through legalizations where the format refuses it.
  std::vector<Port> addAll(const Meaning& meaning);
  Port add(const Meaning& meaning) { return addAll(meaning).at(0); }
  // Unset where the format refuses it as it stands.
  std::optional<Port> tryToAdd(const Meaning& meaning);
  // For a builder: a node of its own with the types of its outputs, and that node added at once.
  Node prepared(Node own) const;
  std::vector<Port> put(Node prepared);

  Port constant(const Tensor& value);
  // Indices and sizes are int32.
  Port integers(const Dims& values);
  Port integer(Dim value);
  Port indices(const Integers& list) {
    return list.tensor ? cast(*list.tensor, DType::Int32) : integers(known(list.values));
  }
  Integers listIn(Port tensor) const { return {valuesOf(graph.typeOf(tensor)), tensor}; }
  Port sizesOf(Port x) { return add(meaning::Measure{.x = x, .to = DType::Int32}); }
  Port sizeOf(Port x, Dim axis) { return add(meaning::Gather{sizesOf(x), integer(axis), {0}}); }
  // Scalars of the type of `like`.
  Port number(Port like, double value) { return constant(Tensor::filled(typeOf(like), {}, value)); }
  Port scalar(const Value& value, DType dtype);

  Port apply(Pointwise function, std::vector<Port> operands) {
    return add(meaning::Elementwise{function, std::move(operands)});
  }
  Port apply(Pointwise function, Port x, double second) {
    return apply(function, {x, number(x, second)});
  }
  Port select(Port condition, Port a, Port b) { return add(meaning::Select{condition, a, b}); }
  Port joined(std::vector<Port> parts, Dim axis = 0) {
    return add(meaning::Concat{std::move(parts), {axis}});
  }
  // The dimensions stay, with size 1.
  Port reduced(cpu::Reduction reduction, Port x, const Dims& axes) {
    return add(meaning::Reduce{x, reduction, {axes}, /*keepsDims=*/true});
  }

  // Each gives x itself where it would change nothing.
  Port transposed(Port x, const Dims& permutation);
  Port into(Layout layout, Port x) { return transposed(x, permutationInto(layout, rankOf(x))); }
  // All open sizes but one must be among those of x or of the node's inputs.
  Port reshaped(Port x, const Shape& shape);
  Port unsqueezed(Port x, int axis) { return add(meaning::Unsqueeze{x, {Dims{axis}}}); }
  Port squeezed(Port x, int axis);
  Port cast(Port x, DType to) { return typeOf(x) == to ? x : add(meaning::Cast{x, to}); }
  Port gathered(Port x, int axis, const Dims& places);
  // Item i is item places[i] of `first` followed by `second`.
  Port chosen(Port first, Port second, const Dims& places);

  // The ops that the results need, in their order: "TRANSPOSE → CONV_2D → TRANSPOSE".
  std::string describe(const std::vector<Port>& results) const;
  // The node that gives the first result takes over the old node's name, and the one before it does
  // if that is only a change of layout.
  void replace(Draft& draft, const std::vector<Port>& results) const;

 private:
  [[noreturn]] static void failOnOpenSizes();
  bool isNew(Port tensor) const { return tensor.node >= first_; }
  std::vector<NodeId> neededFor(std::vector<Port> results) const;
  std::optional<Port> sizeWhenRun(Port x, Dim size);

  Graph graph_;
  NodeId first_;
  NodeId count_ = 0;
};

// The interval of a Clip, in which an end that only a run tells is NaN.
Interval intervalOf(const meaning::Clip& clip);
// Unset unless its scales are constant floats, for the whole tensor or for each slice.
std::optional<Quantization> quantizationOf(const Graph& graph, const meaning::Quantize& quantize);

// Whether each element of its result is one of an input's.
bool onlyPicks(const Meaning& meaning);

// No element of the tensor is farther from 0, judging by the ops before it. Infinite where they do
// not tell. A dimension is taken to be under 2^28, a gigabyte of floats.
double largestMagnitude(const Graph& graph, Port tensor);

}  // namespace grapnel::conversion
