#include "views/canvas/roles.h"

#include <algorithm>

#include "core/analysis/weights.h"
#include "core/graph/order.h"

namespace grapnel {

Roles::Roles(const History& history, int function, int position)
    : roles_(history.result().nextId, Role::Box) {
  const Graph& input = history.input().graph(function);
  for (const Node* node : topologicalOrder(input)) {
    const bool read =
        std::ranges::any_of(input.uses(node->id), [](const Use& use) { return !use.isControl(); });
    if (read && isWeight(*node)) roles_[node->id] = Role::Folded;
  }

  for (int number = 1; number <= position; ++number) {
    const Step& step = history.step(number);
    if (step.function != function) continue;
    // A step adds a node after the nodes that it reads, so the order of the ids serves.
    for (const Origin& origin : step.origins) {
      const Change& change = *std::ranges::lower_bound(step.changes, origin.node, {}, &Change::id);
      if (!change.added() || change.removed()) continue;
      const Node& node = *change.after;
      if (isWeight(node)) {
        roles_[node.id] = Role::Folded;
      } else if (!node.inputs.empty() &&
                 (node.op->category == Category::Transpose || node.is("Reshape"))) {
        roles_[node.id] =
            node.inputs[0].node == origin.source ? Role::RiderAtSource : Role::RiderAtReader;
      }
    }
  }
}

bool Roles::isWeight(const Node& node) const {
  if (node.inputs.empty())
    return node.op->category == Category::Weight || node.isStandIn() ||
           node.output().dtype == DType::Resource;
  return relaysWeight(node) && std::ranges::all_of(node.inputs, [&](Port input) {
           return roles_[input.node] == Role::Folded;
         });
}

Trace Roles::trace(const Graph& graph, const Node& reader, int input) const {
  Trace found{reader.inputs[input], {}};
  while (rides(found.source.node)) {
    found.riders.insert(found.riders.begin(), found.source.node);
    found.source = graph[found.source.node].inputs[0];
  }
  return found;
}

}  // namespace grapnel
