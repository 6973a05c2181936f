#pragma once

#include <map>

#include "core/graph/graph.h"

namespace grapnel {

// For each input whose shape is open, the one that it is given.
using InputShapes = std::map<std::string, Dims>;

// For the sizes that only a run would tell.
Shape withSizesMadeUp(const Shape& shape);
bool hasAnEmptyOne(const InputShapes& shapes);
// "2×0×4 for x, 2×3 for mask", of the first few.
std::string toString(const InputShapes& shapes);

// The types in a flat graph once its inputs have these shapes. A size that only a run would tell is
// made up where it arises, so that all which follows from it fits together.
class SizedGraph {
 public:
  // The graph must outlive it, and may grow.
  SizedGraph(const Graph& flat, InputShapes shapes) : flat_(&flat), shapes_(std::move(shapes)) {}

  const InputShapes& shapes() const { return shapes_; }
  const TensorType& typeOf(Port tensor);
  // Whether its shape follows from those of the inputs, with nothing made up.
  bool isExact(Port tensor);

  // The first node that cannot run at these sizes; null if all seem to.
  const Node* firstMisfit();

 private:
  void inferNext();
  void computeIfSmall(const Node& node, std::vector<TensorType>& types);

  const Graph* flat_;
  InputShapes shapes_;
  Graph sized_;
  std::vector<bool> exact_;
  // The values of small tensors. Sizes may be computed in floats, which inference cannot follow.
  std::map<Port, Tensor> small_;
  std::optional<NodeId> misfit_;
};

}  // namespace grapnel
