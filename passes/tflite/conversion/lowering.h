#pragma once

#include <numeric>

#include "core/onnx/ops/parameters.h"
#include "kernels/error.h"
#include "passes/driver/draft.h"

namespace grapnel::tflite {

// The TFLite nodes that do the work of one ONNX node. They are built in a copy of the graph, so
// that a recipe can still refuse, by failing with the reason.
class Lowering {
 public:
  Lowering(const Context& context, const Node& node)
      : node(node), graph(graph_), graph_(context.graph), first_(context.nextId()) {}

  const Node& node;
  const Graph& graph;

  Port input(int index) const { return node.inputs.at(index); }
  bool has(int index) const { return onnx::hasInput(graph, node, index); }
  Shape shapeOf(Port x) const { return graph.typeOf(x).shape; }
  DType typeOf(Port x) const { return graph.typeOf(x).dtype; }
  // These fail where it is not known.
  int rankOf(Port x) const;
  Dim known(Dim size) const;
  template <class T>
  T known(std::optional<T> parameter) const {
    if (!parameter) failOnOpenSizes();
    return *std::move(parameter);
  }

  // Fails where the node is beyond LiteRT's limits.
  Port add(Blueprint blueprint);
  // Looks for another way first.
  Port op(std::string_view name, std::vector<Port> inputs, Attributes attributes = {});

  Port constant(const Tensor& value);
  Port integers(const Dims& values);
  Port integer(Dim value);
  // Of the type of the node's first input.
  Port number(double value);
  // In int32.
  Port sizesOf(Port x) { return op("SHAPE", {x}, {{"out_type", DType::Int32}}); }
  Port attribute(std::string_view name) { return number(node.attribute<float>(name)); }

  // Each gives x itself where it would change nothing.
  Port transposed(Port x, const Dims& permutation);
  // All open sizes but one must be among those of x or of the node's inputs.
  Port reshaped(Port x, const Shape& shape);
  Port unsqueezed(Port x, int axis);
  Port squeezed(Port x, int axis);
  Port cast(Port x, DType to);
  Port dequantized(Port x);
  // A negative margin cuts.
  Port padded(Port x, const onnx::Margins& margins, std::optional<Port> filler = {});
  Port gathered(Port x, int axis, const Dims& places);

  Port channelsLast(Port x) {
    return transposed(x, permutationInto(Layout::ChannelsLast, rankOf(x)));
  }
  Port channelsFirst(Port x) {
    return transposed(x, permutationInto(Layout::ChannelsFirst, rankOf(x)));
  }

  // For a node with several outputs.
  void giveFurther(Port result) { further_.push_back(result); }
  int resultCount() const { return 1 + static_cast<int>(further_.size()); }

  // The ops that the result needs, in their order: "TRANSPOSE, CONV_2D, TRANSPOSE".
  std::string describe(Port result) const;
  // The node that gives the result takes over the name of the ONNX node, and the one before it does
  // if that is only a change of layout.
  void replace(Draft& draft, Port result) const;

 private:
  [[noreturn]] static void failOnOpenSizes();
  bool isNew(Port tensor) const { return tensor.node >= first_; }
  std::vector<NodeId> neededFor(Port result) const;
  Port put(Node added);
  std::optional<Port> sizeWhenRun(Port x, Dim size);

  Graph graph_;
  NodeId first_;
  NodeId count_ = 0;
  std::vector<Port> further_;
};

// It gives the first result.
using Recipe = Port (*)(Lowering&);

struct RecipeRow {
  // ONNX's names, separated by spaces.
  std::string_view ops;
  Recipe recipe;
};
using Recipes = std::vector<RecipeRow>;

Recipes arithmeticRecipes();
Recipes arrayRecipes();
Recipes layerRecipes();
Recipes quantizationRecipes();

inline Dims axesFrom(int first, int last) {
  Dims axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace grapnel::tflite
