#include "passes/rules/precision/budget.h"

#include "core/analysis/units.h"
#include "core/verify/accuracy.h"

namespace grapnel::precision {
namespace {

// An engine rounds a little otherwise than the simulation, and other data errs a little more.
constexpr double kShareOfBudget = 0.9;
constexpr int kSamplesForRanking = 4;

class Jury {
 public:
  explicit Jury(const Context& context)
      : context_(context),
        samples_(context.pipeline.samples, context.model),
        exact_(context.model, context.outputs()) {
    for (const int index : samples_.some(kSamplesForRanking))
      kept_[index] = exact_.on(samples_[index], context.progress());
  }

  double quickErrorOf(const Simulation& simulation) {
    return std::ranges::max(
        transformed(compare(simulation, kSamplesForRanking), &Closeness::error));
  }

  double errorBoundOf(const Simulation& simulation) {
    return std::ranges::max(transformed(compare(simulation, INT_MAX), &Closeness::errorBound));
  }

 private:
  // Of each output.
  std::vector<Closeness> compare(const Simulation& simulation, int mostSamples) {
    SampleRun run = simulation.runFor(context_.outputs());
    std::vector<Closeness> outputs(context_.outputs().size());
    for (const int index : samples_.some(mostSamples)) {
      NamedFeeds sample = samples_[index];
      const Tensors wanted =
          kept_.contains(index) ? kept_[index] : exact_.on(sample, context_.progress());
      for (const auto& [port, value] : placeFeeds(context_.graph, sample))
        sample[context_.graph.nameOf(port)] =
            simulation.rounded(port, sample[context_.graph.nameOf(port)]);
      const Tensors got = run.on(sample, context_.progress());
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].add(got[i], wanted[i]);
    }
    return outputs;
  }

  const Context& context_;
  SampleSet samples_;
  SampleRun exact_;
  std::map<int, Tensors> kept_;
};

}  // namespace

bool fitsFloat16(const Tensor& values) {
  constexpr double kLargest = 65504;
  // Below it, float16 loses digits.
  constexpr double kSmallest = 0x1p-14;
  ChannelRanges ranges;
  ranges.add(values, -1);
  return ranges.magnitude() <= kLargest &&
         (ranges.magnitude() >= kSmallest || ranges.magnitude() == 0);
}

RoundedWeights roundWideWeights(const Layer& layer) {
  return layer.x ? roundWeights(layer, finestForPairs(layer)) : roundWeights(layer);
}

namespace {

Tensor weightsAsStored(const Layer& layer, DType storage) {
  if (storage == DType::Int8) return roundWideWeights(layer).reals;
  const Tensor weights = layer.weights->dense();
  return fitsFloat16(weights) ? roundedToFloat16(weights) : weights;
}

}  // namespace

Widths chooseWidths(Context& context, const Rule& rule, const std::vector<Layer>& layers,
                    const Simulator& simulate, std::initializer_list<DType> storages) {
  Widths widths;
  std::vector<const Layer*> ranked;
  for (const Layer& layer : layers)
    if (context.permits(rule, context.graph[layer.id]))
      widths.narrow.insert(ranked.emplace_back(&layer)->id);
  if (context.pipeline.maxError == 0 || ranked.empty() || context.outputs().empty()) return widths;

  Jury jury(context);
  const double allowed = kShareOfBudget * context.pipeline.maxError;
  const auto withFirstWide = [&](std::size_t count) {
    NodeSet narrow;
    for (std::size_t i = count; i < ranked.size(); ++i) narrow.insert(ranked[i]->id);
    Simulation simulation = simulate(narrow, /*alone=*/false);
    for (std::size_t i = 0; i < count && widths.storage != DType::Float32; ++i)
      simulation.replaceInput(ranked[i]->id, ranked[i]->weightInput,
                              weightsAsStored(*ranked[i], widths.storage));
    return simulation;
  };
  const double error = jury.errorBoundOf(withFirstWide(0));
  if (error <= allowed) return widths;
  // Narrow storage saves most of the bytes, and so may take most of the budget.
  constexpr double kShareForStorage = 0.8;
  const auto* const affordable = std::ranges::find_if(storages, [&](DType storage) {
    widths.storage = storage;
    return jury.errorBoundOf(withFirstWide(ranked.size())) <= kShareForStorage * allowed;
  });
  widths.storage = affordable == storages.end() ? DType::Float32 : *affordable;

  // Errors add up in their squares, so the best buy is the most of that for each byte.
  std::map<NodeId, double> alone;
  for (const Layer* layer : ranked) {
    context.progress().report(
        "ranking layers", static_cast<double>(alone.size()) / static_cast<double>(ranked.size()));
    alone[layer->id] = jury.quickErrorOf(simulate({layer->id}, /*alone=*/true));
  }
  std::ranges::stable_sort(ranked, std::greater(), [&](const Layer* layer) {
    return alone[layer->id] * alone[layer->id] / layer->bytes();
  });
  const Dims counts = countingUp(1, std::ssize(ranked));
  const auto enough = std::ranges::partition_point(counts, [&](Dim count) {
    context.progress().report("meeting the budget",
                              static_cast<double>(count) / static_cast<double>(ranked.size()));
    return jury.errorBoundOf(withFirstWide(count)) > allowed;
  });
  ranked.resize(enough == counts.end() ? ranked.size() : *enough);
  for (const Layer* layer : ranked) {
    widths.narrow.erase(layer->id);
    widths.wide[layer->id] = fmt::format(
        "{} stays wide, since the error could reach {} with all layers narrow, and the aim is {}. "
        "By itself it causes {}, with {} of weights.",
        context.graph[layer->id], formatError(error), formatError(context.pipeline.maxError),
        formatError(alone[layer->id]), formatBytes(layer->bytes()));
  }
  return widths;
}

}  // namespace grapnel::precision
