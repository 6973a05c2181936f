#include <ranges>

#include "core/analysis/units.h"
#include "passes/rules/precision/channel_ties.h"
#include "passes/rules/precision/equalize_borders.h"
#include "passes/rules/precision/precision.h"
#include "passes/rules/precision/ranges.h"
#include "passes/rules/precision/scaling.h"

namespace grapnel::precision {
namespace {

// Below it, less than a bit is gained.
constexpr double kWorthwhileFactor = 2;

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
    if (variable > ChannelTies::kFixed && share > 0) factors[variable] = factorFor(share);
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
  return scaleLayer(draft, id, factorsOf(ties.read), factorsOf(ties.made));
}

// x · Sigmoid(x) can be scaled if its sigmoid still gets x as it was.
void unscaleGate(Draft& draft, const Narrower& format, const Layer& layer, const ChannelTies& ties,
                 const Factors& factors) {
  const auto inverses = transformed(ties.made.at(layer.id), [&](int variable) {
    return factors.contains(variable) ? 1 / factors.at(variable) : 1;
  });
  draft.connect(ties.gates.at(layer.id).sigmoid, 0,
                multiplyChannels(draft, format, "unscale", {layer.id, 0}, layer.yAxis, inverses));
}

}  // namespace

void equalize(Context& context, const Narrower& format) {
  if (context.function != 0) return;
  const std::vector<Layer> layers = layersOf(context.graph);
  if (layers.empty()) return;
  const SampleSet samples(context.pipeline.samples, context.model);
  const ChannelTies ties = tieChannels(context, layers, samples[0]);
  const Calibration calibration = calibrate(context, layers, samples);
  for (const Tied& tied : tiedLayers(layers, ties, factorsFor(layers, ties, calibration))) {
    const Node& first = context.graph[tied.makers[0]];
    const double largest = std::ranges::max(tied.factors | std::views::values);
    if (largest < kWorthwhileFactor || !context.permits(kEqualize, first)) continue;
    Draft draft(context, first);
    const auto changed = std::ranges::count_if(
        layers, [&](const Layer& layer) { return rescale(draft, layer.id, ties, tied.factors); });
    for (const Layer& layer : layers)
      if (ties.gates.contains(layer.id) && std::ranges::count(tied.makers, layer.id) > 0)
        unscaleGate(draft, format, layer, ties, tied.factors);
    for (const auto& [tensor, variables] : ties.carried)
      if (std::ranges::any_of(variables,
                              [&](int variable) { return tied.factors.contains(variable); }))
        markAsEqualized(draft, tensor);
    draft.commit(kEqualize, fmt::format("The channels of {} differ so much in range that one scale "
                                        "would leave the weakest only a few "
                                        "steps. They are scaled up by as much as {:.0f}, and back "
                                        "where they are read. That changes the "
                                        "weights of {}, and no output.",
                                        first, largest, counted(changed, "layer")));
  }
  equalizeBorders(context, format, ties, calibration);
}

}  // namespace grapnel::precision
