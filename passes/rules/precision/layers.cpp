#include "passes/rules/precision/layers.h"

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/families.h"
#include "core/ops/queries.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/measures.h"

namespace grapnel::precision {
namespace {

ConstantPtr finiteFloatsAt(const Graph& graph, Port tensor) {
  const ConstantPtr value = constantBehind(graph, tensor);
  if (!value || value->dtype != DType::Float32 || value->shape.elements() < 1) return nullptr;
  ChannelRanges ranges;
  ranges.add(value->dense(), -1);
  return ranges.isFinite ? value : nullptr;
}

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

// Neighbouring pixels are alike, so a filter's errors should add up to nothing. The taps that were
// nearest to rounding the other way do so.
void roundFilter(std::span<const Dim> taps, const float* weights, double scale,
                 std::int8_t* integers) {
  double excess = 0;
  for (const Dim tap : taps) {
    integers[tap] =
        static_cast<std::int8_t>(std::clamp(std::nearbyint(weights[tap] / scale), -127.0, 127.0));
    excess += integers[tap] - weights[tap] / scale;
  }
  for (std::size_t round = 1; round < taps.size() && std::abs(excess) > 0.5; ++round) {
    const int change = excess > 0 ? -1 : 1;
    const Dim tap = std::ranges::max(taps, {}, [&](Dim each) {
      return std::abs(integers[each] + change) > INT8_MAX
                 ? -HUGE_VAL
                 : change * (weights[each] / scale - integers[each]);
    });
    if (std::abs(integers[tap] + change) > INT8_MAX) break;
    integers[tap] = static_cast<std::int8_t>(integers[tap] + change);
    excess += change;
  }
}

}  // namespace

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
    if (!table || table->shape.rank() != 2 || table->shape.elements() < kSmallestTable)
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

RoundedWeights roundWeights(const Layer& layer, const std::vector<double>& finest) {
  const Tensor weights = layer.weights->dense();
  ChannelRanges ranges;
  ranges.add(weights, layer.outAxis);
  RoundedWeights rounded{Tensor(DType::Int8, weights.dims()),
                         {.zeroPoints = Dims(layer.channels()), .axis = layer.outAxis},
                         Tensor(DType::Float32, weights.dims())};
  // Engines take no scale that is nearly 0.
  const double least = std::max(ranges.magnitude() * 0x1p-20, 1e-12);
  for (std::size_t channel = 0; channel < ranges.lows.size(); ++channel)
    rounded.steps.scales.push_back(static_cast<float>(std::max(
        {ranges.magnitude(channel) / INT8_MAX, least, finest.empty() ? 0 : finest[channel]})));
  auto* integers = rounded.integers.data<std::int8_t>();
  layer.forEachFilter([&](Dim out, Dim, std::span<const Dim> taps) {
    const float scale = rounded.steps.scales[out];
    roundFilter(taps, weights.data<float>(), scale, integers);
    for (const Dim tap : taps)
      rounded.reals.data<float>()[tap] = static_cast<float>(integers[tap]) * scale;
  });
  return rounded;
}

std::vector<double> finestForPairs(const Layer& layer) {
  // Rounding may add a step to each.
  constexpr int kMostInPair = INT16_MAX / UINT8_MAX - 2;
  std::vector<double> finest(layer.channels());
  const Tensor weights = layer.weights->dense();
  const Dim terms = layer.weights->shape.elements() / layer.channels();
  // A channel's sum runs over the inputs of one tap, and then over those of the next.
  std::vector<float> ordered(layer.weights->shape.elements());
  bool isDepthwise = false;
  layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
    const Dim inputs = terms / std::ssize(taps);
    isDepthwise = inputs == 1 && layer.groups == layer.channels() && layer.groups > 1;
    for (Dim tap = 0; tap < std::ssize(taps); ++tap)
      ordered[out * terms + tap * inputs + in % inputs] = weights.data<float>()[taps[tap]];
  });
  for (Dim out = 0; out < layer.channels() && !isDepthwise; ++out)
    for (Dim term = out * terms + 1; term < (out + 1) * terms; ++term)
      finest[out] =
          std::max<double>(finest[out], std::abs(ordered[term - 1] + ordered[term]) / kMostInPair);
  return finest;
}

Tensor correctedBias(const Layer& layer, const RoundedWeights& rounded,
                     std::span<const double> inputMeans) {
  std::vector<double> bias = layer.bias.value_or(Tensor()).toDoubles();
  const Tensor weights = layer.weights->dense();
  if (std::ssize(inputMeans) == layer.weights->shape[layer.inAxis] * layer.groups)
    layer.forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
      for (const Dim tap : taps)
        bias.at(out) +=
            (weights.data<float>()[tap] - rounded.reals.data<float>()[tap]) * inputMeans[in];
    });
  return Tensor::of(DType::Float32, {layer.channels()}, bias);
}

}  // namespace grapnel::precision
