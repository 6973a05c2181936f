#include "core/graph/order.h"

#include <algorithm>

#include "kernels/error.h"

namespace grapnel {
namespace {

struct Visit {
  std::size_t position;
  std::size_t nextEdge = 0;
};

// Finds nodes by id. Files number their nodes in a row, which makes most look-ups one comparison.
class Positions {
 public:
  explicit Positions(std::span<const Node* const> nodes) {
    byId_.reserve(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) byId_.emplace_back(nodes[i]->id, i);
    if (!std::ranges::is_sorted(byId_)) std::ranges::sort(byId_);
  }

  std::optional<std::size_t> of(NodeId id) const {
    const std::size_t guess = id - byId_.front().first;
    if (guess < byId_.size() && byId_[guess].first == id) return byId_[guess].second;
    const auto found = std::ranges::lower_bound(byId_, std::pair(id, std::size_t{0}));
    if (found == byId_.end() || found->first != id) return std::nullopt;
    return found->second;
  }

 private:
  std::vector<std::pair<NodeId, std::size_t>> byId_;
};

[[noreturn]] void failOnCycle(std::span<const Node* const> nodes, std::span<const Visit> path,
                              std::size_t start) {
  constexpr int kNamesShown = 6;
  std::string names = nodes[start]->name;
  int shown = 0;
  for (auto visit = path.rbegin(); visit->position != start; ++visit) {
    if (++shown <= kNamesShown)
      names += " → " + (shown < kNamesShown ? nodes[visit->position]->name : "…");
  }
  fail("the graph has a cycle that is no loop: {} → {}", names, nodes[start]->name);
}

}  // namespace

bool closesLoop(const Node& node) { return node.is(Kind::NextIteration); }

std::vector<const Node*> topologicalOrder(std::span<const Node* const> nodes) {
  enum class State : std::uint8_t { New, Open, Done };
  const Positions positions(nodes);
  std::vector<State> states(nodes.size(), State::New);
  std::vector<const Node*> order;
  order.reserve(nodes.size());
  std::vector<Visit> path;

  for (std::size_t root = 0; root < nodes.size(); ++root) {
    if (states[root] == State::New) path.push_back({root});
    while (!path.empty()) {
      const std::size_t current = path.back().position;
      const Node& node = *nodes[current];
      const std::size_t edge = path.back().nextEdge++;
      states[current] = State::Open;
      if (edge == node.inputs.size() + node.controls.size()) {
        states[current] = State::Done;
        order.push_back(&node);
        path.pop_back();
        continue;
      }
      const auto from =
          positions.of(edge < node.inputs.size() ? node.inputs[edge].node
                                                 : node.controls[edge - node.inputs.size()]);
      if (!from || states[*from] == State::Done || closesLoop(*nodes[*from])) continue;
      if (states[*from] == State::Open) failOnCycle(nodes, path, *from);
      path.push_back({*from});
    }
  }
  return order;
}

std::vector<NodeId> topologicalIds(const Graph& graph) {
  return transformed(topologicalOrder(graph), &Node::id);
}

}  // namespace grapnel
