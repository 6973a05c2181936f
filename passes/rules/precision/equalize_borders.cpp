#include "passes/rules/precision/equalize_borders.h"

#include "passes/rules/precision/equalize_tables.h"
#include "passes/rules/precision/scaling.h"

namespace grapnel::precision {
namespace {

class BorderEqualizer {
 public:
  BorderEqualizer(Context& context, const Narrower& format, const ChannelTies& ties,
                  const Calibration& calibration)
      : context_(context), format_(format), ties_(ties), calibration_(calibration) {}

  void beforeLayers(Port x, const std::vector<const Layer*>& readers) {
    const Node& first = context_.graph[readers[0]->id];
    const int axis = readers[0]->xAxis;
    const std::vector<double> factors = factorsAt(x, axis);
    if (factors.empty() || !context_.permits(kEqualize, first)) return;
    Draft draft(context_, first);
    const Port scaled = multiplyChannels(draft, format_, "equalize", x, axis, factors);
    for (const Layer* layer : readers) {
      if (layer->xAxis != axis) continue;
      scaleLayer(draft, layer->id, factors, {});
      draft.connect(layer->id, 0, scaled);
    }
    draft.commit(kEqualize,
                 fmt::format("{} reads a few large channels: {}. A multiplication scales the "
                             "others up, and its weights scale them back. That changes no output.",
                             first, describe(x)));
  }

  void afterLayer(const Layer& layer) {
    const Node& node = context_.graph[layer.id];
    const Port y{layer.id, 0};
    const std::vector<double> factors = factorsAt(y, layer.yAxis);
    if (factors.empty() || context_.keeps(y) || !context_.permits(kEqualize, node)) return;
    Draft draft(context_, node);
    scaleLayer(draft, layer.id, {}, factors);
    scaleBack(draft, y, [&] {
      return multiplyChannels(draft, format_, "unscale", y, layer.yAxis,
                              transformed(factors, [](double f) { return 1 / f; }));
    });
    draft.commit(kEqualize,
                 fmt::format("{} makes a few large channels: {}. Its weights scale the others up, "
                             "and a multiplication scales them back. That changes no output.",
                             node, describe(y)));
  }

 private:
  // Empty where the gain is not worth an op.
  std::vector<double> factorsAt(Port tensor, int axis) const {
    const auto observed = calibration_.find(tensor);
    if (axis < 0 || !context_.graph.typeOf(tensor).shape.hasRank() || ties_.canScale(tensor) ||
        observed == calibration_.end() || observed->second.axis != axis)
      return {};
    const ChannelRanges& ranges = observed->second.ranges;
    if (!isWorthAnOp(ranges)) return {};
    const double usual = ranges.usualMagnitude();
    const double largest = ranges.magnitude();
    return transformed(countingUp(0, std::ssize(ranges.lows)), [&](Dim channel) {
      return factorFor(std::max(ranges.magnitude(channel), usual) / largest);
    });
  }

  std::string describe(Port tensor) const { return describeSpread(calibration_.at(tensor).ranges); }

  Context& context_;
  const Narrower& format_;
  const ChannelTies& ties_;
  const Calibration& calibration_;
};

// The range of a result that goes into an activation is better chosen for what that makes of it.
bool leavesIntegersAsItIs(const Graph& graph, const IntegerPlan& plan, const Layer& layer) {
  const Node& node = graph[layer.id];
  return !plan.opAt(layer.id).givesReals && node.reader().activation(node).isNone() &&
         std::ranges::none_of(graph.uses(layer.id), [&](const Use& use) {
           return plan.worksOnIntegers(use.consumer) ||
                  graph[use.consumer].op->category == Category::Activation;
         });
}

}  // namespace

void equalizeBorders(Context& context, const Narrower& format, const ChannelTies& ties,
                     const Calibration& calibration) {
  const std::vector<Layer> layers = neededLayersOf(context);
  const std::vector<NodeId> ids = transformed(layers, &Layer::id);
  const IntegerPlan plan(context, format, layers, {ids.begin(), ids.end()});
  std::map<Port, std::vector<const Layer*>> readers;
  for (const Layer& layer : layers)
    if (layer.x && plan.has(layer.id) && !plan.worksOnIntegers(layer.x->node))
      readers[*layer.x].push_back(&layer);
  BorderEqualizer equalizer(context, format, ties, calibration);
  for (const Layer& layer : layers) {
    if (!layer.x || !plan.has(layer.id)) continue;
    if (auto entry = readers.extract(*layer.x)) equalizer.beforeLayers(entry.key(), entry.mapped());
    if (leavesIntegersAsItIs(context.graph, plan, layer)) equalizer.afterLayer(layer);
  }
  equalizeTables(context, format, plan);
}

}  // namespace grapnel::precision
