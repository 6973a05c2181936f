#include "passes/rules/precision/storage.h"

namespace grapnel::precision {

void toInt8Weights(Context& context, const Narrower& format) {
  if (context.function != 0) return;
  std::vector<Layer> layers = layersOf(context.graph);
  // A scale and a zero point take as much room as three weights.
  std::erase_if(layers, [](const Layer& layer) {
    return layer.weights->shape.elements() <= 4 * layer.channels();
  });
  if (layers.empty()) return;
  const SampleSet samples(context.pipeline.samples, context.model);
  Calibration calibration;
  if (!samples.areMadeUp()) {
    calibration = calibrate(context, layers, samples);
    measureMoments(context, layers, samples);
  }
  std::map<NodeId, RoundedWeights> rounded;
  std::map<NodeId, Tensor> biases;
  for (const Layer& layer : layers) {
    rounded[layer.id] = roundWeights(layer);
    if (layer.bias && layer.x && calibration.contains(*layer.x) &&
        calibration.at(*layer.x).axis == layer.xAxis)
      biases[layer.id] = correctedBias(layer, rounded[layer.id], calibration.at(*layer.x).means());
  }
  const Simulator simulate = [&](const NodeSet& narrow, bool) {
    Simulation simulation(context.model);
    for (const Layer& layer : layers) {
      if (!narrow.contains(layer.id)) continue;
      simulation.replaceInput(layer.id, layer.weightInput, rounded[layer.id].reals);
      if (biases.contains(layer.id)) simulation.replaceBias(layer.id, biases[layer.id]);
    }
    return simulation;
  };
  const Widths widths = chooseWidths(context, kInt8Weights, layers, simulate, {DType::Float16});
  const auto added =
      errorsAddedBy(context, simulate(widths.narrow, false),
                    transformed(widths.narrow, [](NodeId id) { return std::vector{id}; }), samples);
  Storage storage(context, format);
  for (const Layer& layer : layers)
    if (widths.narrow.contains(layer.id))
      storage.narrowWeights(kInt8Weights, layer, rounded[layer.id],
                            describeAdded(added, layer.id, samples),
                            biases.contains(layer.id) ? &biases[layer.id] : nullptr);
  storage.keepWide(kWideWeights, layers, widths);
}

}  // namespace grapnel::precision
