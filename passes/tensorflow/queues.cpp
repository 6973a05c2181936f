#include "names/tensorflow.h"
#include "passes/tensorflow/serving.h"

namespace grapnel {

Shape shapeOfQueued(const Graph& graph, Port taken) {
  const Node& taker = graph[taken.node];
  if (!taker.isAnyOf({op::QueueDequeue, op::QueueDequeueV2}) || taker.inputs.empty()) return {};
  std::optional<Shape> shape;
  for (const Use& use : graph.uses(taker.inputs[0].node)) {
    const Node& filler = graph[use.consumer];
    if (!filler.op->name.starts_with("QueueEnqueue")) continue;
    if (!filler.isAnyOf({op::QueueEnqueue, op::QueueEnqueueV2}) ||
        taken.index + 1 >= filler.inputCount())
      return {};
    const Shape own = withoutSymbols(graph.inputType(filler, taken.index + 1).shape);
    if (shape && *shape != own) return {};
    shape = own;
  }
  return shape.value_or(Shape());
}

}  // namespace grapnel
