// Convolutions, dense layers and tables with constant float32 weights: where a model's bytes are.
#pragma once

#include "core/graph/graph.h"
#include "kernels/moments.h"

namespace grapnel::precision {

struct Layer {
  NodeId id = 0;
  // A table is a gather from its weights, and has no x.
  std::optional<Port> x;
  int weightInput = 1;
  ConstantPtr weights;
  // Set where the op can add one that is constant. Zeros where it has none yet.
  std::optional<Tensor> bias;
  bool hasBias = false;
  // The dimensions of the weights, of x and of the result that run along the channels.
  int outAxis = 0;
  int inAxis = 1;
  int xAxis = 0;
  int yAxis = 0;
  Dim groups = 1;
  // Those of x, once `measureMoments` has seen it on samples.
  std::shared_ptr<const ChannelMoments> moments;

  Dim channels() const { return weights->shape[outAxis]; }
  Dim inputsOfGroup() const { return weights->shape[inAxis]; }
  double bytes() const { return static_cast<double>(weights->shape.elements()) * sizeof(float); }
  // Calls `visit` for each filter, with the channels that it joins and the places of its taps.
  void forEachFilter(
      const std::function<void(Dim out, Dim in, std::span<const Dim> taps)>& visit) const;
};

// Null unless it is a float32 constant with elements, all finite.
ConstantPtr finiteFloatsAt(const Graph& graph, Port tensor);

std::optional<Layer> layerAt(const Graph& graph, const Node& node);
// In the order of the data.
std::vector<Layer> layersOf(const Graph& graph);

}  // namespace grapnel::precision
