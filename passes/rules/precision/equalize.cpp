#include <ranges>

#include "core/analysis/units.h"
#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "passes/rules/precision/channel_ties.h"
#include "passes/rules/precision/precision.h"
#include "passes/rules/precision/ranges.h"

namespace grapnel::precision {
namespace {

// A channel that is nearly idle on the samples may not be on other data, so none is scaled all the
// way.
constexpr double kStrength = 0.75;
constexpr double kWeakest = 1.0 / 256;
// Below it, less than a bit is gained.
constexpr double kWorthwhileFactor = 2;
constexpr std::string_view kSuffix = "/equalized";

// By variable.
using Factors = std::map<int, double>;

// Each variable's largest share of the range of a tensor that it is in.
Factors factorsFor(const std::vector<Layer>& layers, const ChannelTies& ties,
                   const Calibration& calibration) {
  Factors shares;
  const auto measure = [&](const std::vector<int>& variables, Port tensor, int axis) {
    const Observed& observed = calibration.at(tensor);
    const ChannelRanges& ranges = observed.ranges;
    const bool tells = observed.axis == axis && ranges.lows.size() == variables.size() &&
                       ranges.isFinite && ranges.magnitude() > 0;
    for (std::size_t channel = 0; channel < variables.size(); ++channel) {
      double& share = shares[variables[channel]];
      share = std::max(share, tells ? ranges.magnitude(channel) / ranges.magnitude() : 1);
    }
  };
  for (const Layer& layer : layers)
    if (layer.x && ties.read.contains(layer.id))
      measure(ties.read.at(layer.id), *layer.x, layer.xAxis);
  for (const auto& [id, gate] : ties.gates) {
    const ChannelRanges& ranges = calibration.at({id, 0}).ranges;
    const std::vector<int>& variables = ties.made.at(id);
    const auto reachOf = [&](double low, double high) {
      return std::max(high, std::min(-low, kClosedGate));
    };
    for (std::size_t channel = 0; channel < variables.size(); ++channel) {
      const double share = ranges.lows.size() == variables.size()
                               ? reachOf(ranges.lows[channel], ranges.highs[channel]) /
                                     reachOf(ranges.low(), ranges.high())
                               : 1;
      shares[variables[channel]] = std::max(shares[variables[channel]], share);
    }
  }
  Factors factors;
  for (const auto& [variable, share] : shares)
    if (variable > ChannelTies::kFixed && share > 0)
      // Int8 holds the inverse of such a factor exactly.
      factors[variable] =
          UINT8_MAX / std::round(UINT8_MAX * std::pow(std::max(share, kWeakest), kStrength));
  return factors;
}

// The layers whose channels are tied, with the factors of those.
struct Tied {
  std::vector<NodeId> makers;
  Factors factors;
};

std::vector<Tied> tiedLayers(const std::vector<Layer>& layers, const ChannelTies& ties,
                             const Factors& factors) {
  Classes classes;
  std::map<int, int> firstMaker;
  for (const Layer& layer : layers) {
    const int own = classes.add();
    for (const int variable :
         ties.made.contains(layer.id) ? ties.made.at(layer.id) : std::vector<int>())
      if (factors.contains(variable))
        classes.join(own, firstMaker.try_emplace(variable, own).first->second);
  }
  std::map<int, Tied> byClass;
  for (const auto& [variable, maker] : firstMaker)
    byClass[classes.of(maker)].factors[variable] = factors.at(variable);
  for (int index = 0; index < std::ssize(layers); ++index)
    if (byClass.contains(classes.of(index)))
      byClass[classes.of(index)].makers.push_back(layers[index].id);
  return transformed(byClass, [](const auto& entry) { return entry.second; });
}

// Gives whether any of its channels has one of these factors.
bool rescale(Draft& draft, NodeId id, const ChannelTies& ties, const Factors& factors) {
  const auto factorsOf = [&](const std::map<NodeId, std::vector<int>>& side) {
    return transformed(side.contains(id) ? side.at(id) : std::vector<int>(), [&](int variable) {
      return factors.contains(variable) ? factors.at(variable) : 1;
    });
  };
  const std::vector<double> outs = factorsOf(ties.made);
  const std::vector<double> ins = factorsOf(ties.read);
  const auto isOne = [](double factor) { return factor == 1; };
  if (std::ranges::all_of(outs, isOne) && std::ranges::all_of(ins, isOne)) return false;
  const Node node = draft.graph()[id];
  const std::optional<Layer> layer = layerAt(draft.graph(), node);
  if (!layer) fail("{} is no longer a layer", node.name);
  const Tensor old = layer->weights->dense();
  Tensor weights(DType::Float32, old.dims());
  layer->forEachFilter([&](Dim out, Dim in, std::span<const Dim> taps) {
    const double factor = outs[out] / (ins.empty() ? 1 : ins[in]);
    for (const Dim tap : taps)
      weights.data<float>()[tap] = static_cast<float>(old.data<float>()[tap] * factor);
  });
  draft.replaceConstant(id, 1, Constant::of(weights));
  if (layer->bias && layer->hasBias && !std::ranges::all_of(outs, isOne))
    draft.replaceConstant(
        id, 2, Constant::of(*layer->bias * Tensor::of(DType::Float32, layer->bias->dims(), outs)));
  return true;
}

// x · Sigmoid(x) can be scaled if its sigmoid still gets x as it was.
void unscaleGate(Draft& draft, const Layer& layer, const Gate& gate,
                 const std::vector<int>& variables, const Factors& factors) {
  const auto inverses = transformed(variables, [&](int variable) {
    return factors.contains(variable) ? 1 / factors.at(variable) : 1;
  });
  Dims dims(draft.graph()[layer.id].output().shape.rank() - layer.yAxis, 1);
  dims[0] = std::ssize(inverses);
  const Node product = draft.graph()[gate.product];
  draft.connect(
      gate.sigmoid, 0,
      draft.add("unscale",
                {{.op = product.op, .inputs = {{layer.id, 0}}, .attributes = product.attributes},
                 {{1, "factors", Constant::of(Tensor::of(DType::Float32, dims, inverses))}}}));
}

// A name stands for one value in all steps.
void rename(Draft& draft, Port tensor) {
  const std::string name = draft.graph().nameOf(tensor);
  if (name.ends_with(kSuffix)) return;
  Node node = draft.graph()[tensor.node];
  std::vector<Label> labels =
      node.labels ? *node.labels
                  : transformed(countingUp(0, std::ssize(node.outputs)), [&](Dim port) {
                      return Label{draft.graph().nameOf({node.id, static_cast<int>(port)})};
                    });
  labels[tensor.index].name += kSuffix;
  node.labels = std::make_shared<std::vector<Label>>(std::move(labels));
  draft.put(std::move(node));
}

}  // namespace

void equalize(Context& context, const Narrower&) {
  if (context.function != 0) return;
  const std::vector<Layer> layers = layersOf(context.graph);
  if (layers.empty()) return;
  const SampleSet samples(context.pipeline.samples, context.model);
  const ChannelTies ties = tieChannels(context, layers, samples[0]);
  for (const Tied& tied :
       tiedLayers(layers, ties, factorsFor(layers, ties, calibrate(context, layers, samples)))) {
    const Node& first = context.graph[tied.makers[0]];
    const double largest = std::ranges::max(tied.factors | std::views::values);
    if (largest < kWorthwhileFactor || !context.permits(kEqualize, first)) continue;
    Draft draft(context, first);
    const auto changed = std::ranges::count_if(
        layers, [&](const Layer& layer) { return rescale(draft, layer.id, ties, tied.factors); });
    for (const Layer& layer : layers)
      if (ties.gates.contains(layer.id) && std::ranges::count(tied.makers, layer.id) > 0)
        unscaleGate(draft, layer, ties.gates.at(layer.id), ties.made.at(layer.id), tied.factors);
    for (const auto& [tensor, variables] : ties.carried)
      if (std::ranges::any_of(variables,
                              [&](int variable) { return tied.factors.contains(variable); }))
        rename(draft, tensor);
    draft.commit(kEqualize, fmt::format("The channels of {} differ so much in range that one scale "
                                        "would leave the weakest only a few "
                                        "steps. They are scaled up by as much as {:.0f}, and back "
                                        "where they are read. That changes the "
                                        "weights of {}, and no output.",
                                        first, largest, counted(changed, "layer")));
  }
}

}  // namespace grapnel::precision
