#include "core/graph/order.h"
#include "core/tflite/files/litert.h"
#include "names/tflite.h"

namespace grapnel::tflite {

std::set<NodeId> computedAhead(const Graph& graph) {
  std::set<NodeId> ahead;
  const auto isAhead = [&](Port input) { return ahead.contains(input.node); };
  for (const Node* node : topologicalOrder(graph))
    if (node->constant() || node->is(Kind::Absent) || node->isAnyOf({op::RANK, op::SHAPE}) ||
        (!node->inputs.empty() && std::ranges::all_of(node->inputs, isAhead)))
      ahead.insert(node->id);
  return ahead;
}

}  // namespace grapnel::tflite
