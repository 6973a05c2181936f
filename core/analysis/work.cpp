#include "core/analysis/work.h"

#include "core/ops/inference.h"
#include "core/ops/queries.h"

namespace grapnel {

double presumedMultiplyAdds(const Graph& graph, const Node& node) {
  const std::optional<Graph> presuming = presumingInputs(graph, node);
  if (!presuming && !node.output().presumption) return grapnel::multiplyAdds(graph, node);
  Node likely = node;
  likely.outputs = std::vector{node.output().presumed()};
  return grapnel::multiplyAdds(presuming.value_or(graph), likely);
}

}  // namespace grapnel
