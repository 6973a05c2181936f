#include "passes/tools/tensor_values.h"

#include "core/analysis/liveness.h"
#include "core/analysis/quantization.h"
#include "core/graph/tensor_name.h"

namespace grapnel {

Tensor valueOf(const Model& model, Port tensor, const NamedFeeds& sample,
               const Progress& progress) {
  const Graph& graph = model.graph();
  const Feeds feeds = placeFeeds(graph, asTheInputsTakeThem(graph, sample));
  const Tensor value = Program(model, feeds, {tensor}, {.inventsVariables = true, .runsOnce = true})
                           .run(progress)[0];
  if (!isNumeric(value.dtype())) fail("{} holds no numbers", graph.nameOf(tensor));
  return realsOf(value, withQuantization(graph, tensor)).cast(DType::Float32);
}

NodePtr firstNotFinite(const Model& model, const std::vector<std::string>& outputs,
                       const NamedFeeds& sample, const Progress& progress) {
  const Graph& graph = model.graph();
  NodePtr firstNan;
  NodePtr firstOverflow;
  // A mask may rightly hold infinities from the start.
  NodeSet infinite;
  SampleRun(model, NameIndex(graph).getAll(outputs))
      .on(sample, progress, [&](const Node& node, auto values, double) {
        for (const std::optional<Tensor>& value : values) {
          if (firstNan || !value || !isFloating(value->dtype())) continue;
          const Tensor floats = value->cast(DType::Float32);
          const std::span numbers(floats.data<float>(), floats.size());
          if (std::ranges::any_of(numbers, [](float number) { return std::isnan(number); }))
            firstNan = graph.find(node.id);
          if (std::ranges::any_of(numbers, [](float number) { return std::isinf(number); }))
            infinite.insert(node.id);
        }
        const auto isInfinite = [&](Port input) { return infinite.contains(input.node); };
        if (!firstOverflow && infinite.contains(node.id) && !node.inputs.empty() &&
            std::ranges::none_of(node.inputs, isInfinite))
          firstOverflow = graph.find(node.id);
      });
  // An overflow is the usual cause of a NaN after it.
  const bool isCause =
      firstNan && firstOverflow && upstreamOf(graph, {firstNan->id}).contains(firstOverflow->id);
  return firstNan && !isCause ? firstNan : firstOverflow;
}

}  // namespace grapnel
