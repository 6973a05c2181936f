#include "passes/rules/precision/remarks.h"

#include "kernels/cpu/elementwise.h"
#include "passes/rules/precision/integer_plan.h"
#include "passes/rules/precision/ranges.h"

namespace grapnel::precision {
namespace {

double stepOf(const ChannelRanges& ranges) { return (ranges.high() - ranges.low()) / UINT8_MAX; }

std::string describeUnevenChannels(const Node& node, const ChannelRanges& ranges) {
  constexpr double kUneven = 8;
  if (ranges.magnitude() <= kUneven * ranges.usualMagnitude()) return "";
  return fmt::format(
      "Half of the channels that {} reads stay within {:.2g}, while one reaches {:.3g}.", node,
      ranges.usualMagnitude(), ranges.magnitude());
}

std::string describeRareValues(const Graph& graph, const Node& node, Port x,
                               const Calibration& calibration) {
  constexpr double kTellingShare = 0.85;
  const ChannelRanges& seen = calibration.at(x).ranges;
  const Interval best = chooseRange(graph, {x}, calibration);
  if (best.high - best.low >= kTellingShare * (seen.high() - seen.low())) return "";
  return fmt::format(
      "{} reads values from {:.3g} to {:.3g}, but nearly all lie from {:.3g} to {:.3g}.", node,
      seen.low(), seen.high(), best.low, best.high);
}

std::string describeBias(const Node& node, const Layer& layer, const Calibration& calibration) {
  if (!layer.x || !layer.bias) return "";
  const Observed& x = calibration.at(*layer.x);
  if (x.axis != layer.xAxis) return "";
  ChannelRanges shifts;
  shifts.add(correctedBias(layer, roundWeights(layer), x.means()) - *layer.bias, -1);
  const double step = stepOf(calibration.at({layer.id, 0}).ranges);
  if (step == 0 || shifts.magnitude() < step) return "";
  return fmt::format(
      "Rounding the weights of {} shifts a channel's mean by {:.2g}, which is {:.1f} steps of its "
      "result.",
      node, shifts.magnitude(), shifts.magnitude() / step);
}

}  // namespace

std::string describeMixedRanges(const Graph& graph, const Node& node,
                                const Calibration& calibration) {
  constexpr double kTelling = 4;
  if (!node.is(Kind::Concat)) return "";
  std::multimap<double, Port> parts;
  for (const Port input : node.inputs)
    if (calibration.contains(input)) parts.emplace(calibration.at(input).ranges.magnitude(), input);
  if (parts.empty() || parts.rbegin()->first <= kTelling * parts.begin()->first) return "";
  return fmt::format(
      "One scale cannot serve both {}, which reaches {:.3g}, and {}, which reaches {:.3g}",
      graph.nameOf(parts.rbegin()->second), parts.rbegin()->first,
      graph.nameOf(parts.begin()->second), parts.begin()->first);
}

std::vector<Remark> remarksOn(const Context& context, const Narrower& format) {
  constexpr int kMostSamples = 8;
  const Graph& graph = context.graph;
  const std::vector<Layer> layers = neededLayersOf(context);
  if (layers.empty()) return {};
  const std::vector<NodeId> ids = transformed(layers, &Layer::id);
  const IntegerPlan plan(context, format, layers, {ids.begin(), ids.end()});
  std::set<Port> unseen;
  for (const Layer& layer : layers)
    if (layer.x && isActivation(graph, *layer.x) && plan.has(layer.id)) unseen.insert(*layer.x);
  const Calibration calibration =
      calibrate(context, layers, {context.pipeline.samples, context.model}, unseen, kMostSamples);

  std::vector<Remark> remarks;
  const auto add = [&](std::string_view code, const Node& node, std::string message) {
    if (!message.empty())
      remarks.push_back(
          {.code = code, .node = &node, .message = std::move(message), .fixable = true});
  };
  for (const Layer& layer : layers) {
    if (!layer.x || !plan.has(layer.id) || !isActivation(graph, *layer.x)) continue;
    const Node& node = graph[layer.id];
    add("biased-rounding", node, describeBias(node, layer, calibration));
    // Its first reader speaks for a tensor.
    if (unseen.erase(*layer.x) == 0) continue;
    add("uneven-channels", node, describeUnevenChannels(node, calibration.at(*layer.x).ranges));
    add("rare-large-values", node, describeRareValues(graph, node, *layer.x, calibration));
  }
  for (const Node* node : graph.nodes())
    if (const std::string mixed = describeMixedRanges(graph, *node, calibration);
        !mixed.empty() && !plan.has(node->id))
      add("mixed-ranges", *node, mixed + ".");
  return remarks;
}

}  // namespace grapnel::precision
