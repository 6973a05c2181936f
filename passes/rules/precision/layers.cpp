#include "passes/rules/precision/layers.h"

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/families.h"
#include "core/ops/queries.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/measures.h"

namespace grapnel::precision {
namespace {

bool placeChannels(Layer& layer, const Graph& graph, const Meaning& work) {
  if (const auto* product = work.get<meaning::Product>()) {
    const Shape& x = graph.typeOf(product->a).shape;
    layer.outAxis = product->transposesB ? 0 : 1;
    layer.inAxis = 1 - layer.outAxis;
    layer.xAxis = x[-1] == layer.weights->shape[layer.inAxis] ? x.rank() - 1 : -1;
    return layer.weights->shape.rank() == 2 && !product->transposesA && product->alpha == 1 &&
           product->beta == 1;
  }
  const auto* convolution = work.get<meaning::Convolution>();
  if (!convolution || layer.weights->shape.rank() < 3 ||
      (convolution->transposed && convolution->groups != 1))
    return false;
  const Dims order = meaning::orderOf(convolution->filterLayout, layer.weights->shape.rank());
  layer.outAxis = static_cast<int>(order.end()[convolution->transposed ? -2 : -1]);
  layer.inAxis = static_cast<int>(order.end()[convolution->transposed ? -1 : -2]);
  layer.xAxis = convolution->slide.channelAxis();
  layer.groups = convolution->groups;
  return layer.groups > 0 && layer.channels() % layer.groups == 0;
}

}  // namespace

ConstantPtr finiteFloatsAt(const Graph& graph, Port tensor) {
  const ConstantPtr value = constantBehind(graph, tensor);
  if (!value || value->dtype != DType::Float32 || value->shape.elements() < 1) return nullptr;
  ChannelRanges ranges;
  ranges.add(value->dense(), -1);
  return ranges.isFinite ? value : nullptr;
}

void Layer::forEachFilter(const std::function<void(Dim, Dim, std::span<const Dim>)>& visit) const {
  const Dims& sizes = weights->shape.dims();
  const Dims strides = cpu::stridesOf(sizes);
  Dims offsets{0};
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (axis == outAxis || axis == inAxis) continue;
    Dims wider;
    for (const Dim offset : offsets)
      for (Dim place = 0; place < sizes[axis]; ++place)
        wider.push_back(offset + place * strides[axis]);
    offsets = std::move(wider);
  }
  Dims taps(offsets.size());
  for (Dim out = 0; out < sizes[outAxis]; ++out) {
    for (Dim in = 0; in < sizes[inAxis]; ++in) {
      for (std::size_t tap = 0; tap < taps.size(); ++tap)
        taps[tap] = offsets[tap] + out * strides[outAxis] + in * strides[inAxis];
      visit(out, out / (sizes[outAxis] / groups) * sizes[inAxis] + in, taps);
    }
  }
}

std::optional<Layer> layerAt(const Graph& graph, const Node& node) {
  constexpr Dim kSmallestTable = 4096;
  if (node.output().dtype != DType::Float32 || !node.op->kernel || node.inputCount() < 2)
    return std::nullopt;
  if (const auto gather = as<meaning::Gather>(graph, node)) {
    const ConstantPtr table =
        gather->x == node.inputs[0] ? finiteFloatsAt(graph, gather->x) : nullptr;
    // A single column holds factors, such as those of `equalize`.
    if (!table || table->shape.rank() != 2 || table->shape.elements() < kSmallestTable ||
        table->shape[1] == 1)
      return std::nullopt;
    return Layer{.id = node.id, .weightInput = 0, .weights = table};
  }
  // It may apply an activation too.
  const Meaning work = meaningOf(graph, node);
  std::optional<WeightedLayer> view;
  if (const auto* product = work.get<meaning::Product>(); product && product->b == node.inputs[1])
    view = meaning::layerOf(*product, graph, node.output().shape);
  if (const auto* convolution = work.get<meaning::Convolution>();
      convolution && convolution->filter == node.inputs[1] && convolution->x == node.inputs[0])
    view = meaning::layerOf(*convolution, graph);
  if (!view || constantBehind(graph, node.inputs[0]) ||
      graph.inputType(node, 0).dtype != DType::Float32)
    return std::nullopt;
  Layer layer{.id = node.id,
              .x = node.inputs[0],
              .weights = finiteFloatsAt(graph, node.inputs[1]),
              .yAxis = view->axis};
  if (!layer.weights || layer.yAxis < 0 || !placeChannels(layer, graph, work)) return std::nullopt;
  if (view->bias) {
    const ConstantPtr bias = finiteFloatsAt(graph, *view->bias);
    if (!bias || bias->shape != Shape{layer.channels()}) return std::nullopt;
    layer.bias = bias->dense();
    layer.hasBias = true;
  } else if (node.has(Trait::TakesBias) || node.inputCount() > 2) {
    layer.bias = Tensor::filled(DType::Float32, {layer.channels()}, 0);
  }
  return layer;
}

std::vector<Layer> layersOf(const Graph& graph) {
  std::vector<Layer> layers;
  for (const Node* node : topologicalOrder(graph))
    if (std::optional<Layer> layer = layerAt(graph, *node)) layers.push_back(*std::move(layer));
  return layers;
}

}  // namespace grapnel::precision
