#include "passes/rules/precision/calibration.h"

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"

namespace grapnel::precision {
namespace {

void forEachActivation(const Context& context, const SampleSet& samples, int mostSamples,
                       const std::function<void(Port, const Tensor&)>& visit) {
  SampleRun run(context.model, context.outputs());
  const Observer observe = [&](const Node& node, auto values, double) {
    for (Port port{node.id, 0}; port.index < std::ssize(values); ++port.index)
      if (values[port.index] && isActivation(context.graph, port)) visit(port, *values[port.index]);
  };
  for (const int index : samples.some(mostSamples)) {
    context.progress().report("calibrating", static_cast<double>(index) / samples.size());
    about(samples.nameOf(index), [&] { run.on(samples[index], context.progress(), observe); });
  }
}

}  // namespace

std::vector<double> Observed::means() const {
  return transformed(ranges.sums, [&](double sum) { return sum / std::max(ranges.count, 1.0); });
}

bool isActivation(const Graph& graph, Port tensor) {
  return graph.typeOf(tensor).dtype == DType::Float32 && !constantBehind(graph, tensor);
}

std::vector<Layer> neededLayersOf(const Context& context) {
  const NodeSet needed = neededFor(context.graph, context.outputs());
  std::vector<Layer> layers = layersOf(context.graph);
  std::erase_if(layers, [&](const Layer& layer) { return !needed.contains(layer.id); });
  return layers;
}

Calibration calibrate(const Context& context, const std::vector<Layer>& layers,
                      const SampleSet& samples, const std::set<Port>& withHistograms,
                      int mostSamples) {
  Calibration calibration;
  for (const Layer& layer : layers)
    if (layer.x) calibration[{layer.id, 0}].axis = layer.yAxis;
  for (const Layer& layer : layers)
    if (layer.x && layer.xAxis >= 0) calibration[*layer.x].axis = layer.xAxis;
  for (const Port tensor : withHistograms) calibration[tensor].histogram.emplace();
  forEachActivation(context, samples, mostSamples, [&](Port tensor, const Tensor& value) {
    Observed& observed = calibration[tensor];
    observed.ranges.add(value, observed.axis);
    if (observed.histogram) observed.histogram->add(value, observed.ranges.magnitude());
  });
  return calibration;
}

void measureMoments(const Context& context, std::vector<Layer>& layers, const SampleSet& samples) {
  constexpr int kMostSamples = 64;
  // By tensor, and by the axis along which layers read it.
  std::map<Port, std::map<int, std::shared_ptr<ChannelMoments>>> measured;
  for (Layer& layer : layers) {
    if (!layer.x || layer.xAxis < 0 || layer.inputsOfGroup() == 1) continue;
    std::shared_ptr<ChannelMoments>& moments = measured[*layer.x][layer.xAxis];
    if (!moments) moments = std::make_shared<ChannelMoments>();
    layer.moments = moments;
  }
  forEachActivation(context, samples, kMostSamples, [&](Port tensor, const Tensor& value) {
    for (const auto& [axis, moments] : measured[tensor]) moments->add(value, axis);
  });
}

}  // namespace grapnel::precision
