// Grappler converts a layout-agnostic op only if a converted op reaches it through other agnostic
// ones: in Conv' → T⁻¹ → Relu → Add, both Relu and Add. This searches upstream, breadth first, and
// remembers its answers, so that a long chain is not walked again for each of its nodes.

#include <unordered_set>

#include "core/ops/queries.h"
#include "passes/tensorflow/layout/layout.h"

namespace grapnel::layout {
namespace {

bool passesLayoutOn(const Node& node) {
  return node.op->layout.role == LayoutRole::Agnostic &&
         node.op->layout.grapplerRanks != GrapplerRanks::None;
}

// Fill has no data input: it takes its layout from the shape that it is given.
std::vector<int> carryingInputs(const Node& node) {
  std::vector<int> inputs = inputsWithRole(node, PortRole::Data);
  return inputs.empty() ? inputsWithRole(node, PortRole::Vector) : inputs;
}

}  // namespace

bool Reach::convertsBack(const Node& node, int rank) const {
  return node.id >= firstAdded_ && convertsInto(graph_, node, original_, rank);
}

bool Reach::reaches(const Node& node, int rank) {
  struct Visit {
    const Node* node;
    std::size_t reader;
  };
  auto& answers = answers_.at(rank - 4);
  if (const auto known = answers.find(node.id); known != answers.end()) return known->second;

  std::vector<Visit> visits{{&node, 0}};
  std::unordered_set<NodeId> seen;
  for (std::size_t next = 0; next < visits.size(); ++next) {
    for (const int input : carryingInputs(*visits[next].node)) {
      const Node& producer = graph_.producer(*visits[next].node, input);
      const auto known = answers.find(producer.id);
      if (convertsBack(producer, rank) || (known != answers.end() && known->second)) {
        for (std::size_t on = next; on != 0; on = visits[on].reader)
          answers[visits[on].node->id] = true;
        return answers[node.id] = true;
      }
      if (known == answers.end() && passesLayoutOn(producer) && seen.insert(producer.id).second)
        visits.push_back({&producer, next});
    }
  }
  for (const Visit& visit : visits) answers[visit.node->id] = false;
  return false;
}

bool Reach::reachesInput(const Node& node, int input, int rank) {
  const Node& producer = graph_.producer(node, input);
  return graph_.inputType(node, input).shape.rank() == rank &&
         (convertsBack(producer, rank) || (passesLayoutOn(producer) && reaches(producer, rank)));
}

void Reach::forgetFrom(NodeId node) {
  for (auto& answers : answers_) {
    if (answers.empty()) continue;
    answers.erase(node);
    for (std::vector<NodeId> stale{node}; !stale.empty();) {
      const NodeId id = stale.back();
      stale.pop_back();
      for (const Use& use : graph_.uses(id))
        if (answers.erase(use.consumer) > 0) stale.push_back(use.consumer);
    }
  }
}

}  // namespace grapnel::layout
