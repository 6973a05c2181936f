#include "passes/rules/transposes/cut.h"

#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

#include <algorithm>
#include <numeric>

#include "core/graph/transformed.h"

namespace grapnel {

void MinimumCut::chargeUnlessEqual(std::vector<int> items, Cost cost) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  if (items.size() < 2) return;
  if (items.size() == 2) return arcs_.push_back({items[0], items[1], cost, cost});
  // Every path from one of the items to another passes one arc, so a cut pays for that arc alone.
  const int entry = addItem();
  const int exit = addItem();
  arcs_.push_back({entry, exit, cost, 0});
  for (const int item : items) {
    arcs_.push_back({item, entry, cost, 0});
    arcs_.push_back({exit, item, cost, 0});
  }
}

std::vector<bool> MinimumCut::solve() const {
  using Network = boost::compressed_sparse_row_graph<>;
  using Edge = Network::edge_descriptor;
  // Boost's solver overlooks all but one of the parallel arcs at a terminal.
  std::vector<Arc> sorted = arcs_;
  const auto endsOf = [](const Arc& arc) { return std::pair(arc.from, arc.to); };
  std::ranges::sort(sorted, {}, endsOf);
  std::vector<Arc> arcs;
  for (const Arc& arc : sorted) {
    if (arcs.empty() || endsOf(arcs.back()) != endsOf(arc))
      arcs.push_back({arc.from, arc.to, 0, 0});
    arcs.back().forward += arc.forward;
    arcs.back().backward += arc.backward;
  }
  std::vector<std::size_t> next(items_ + 1);
  for (const Arc& arc : arcs) {
    ++next[arc.from + 1];
    ++next[arc.to + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<std::pair<int, int>> ends(2 * arcs.size());
  std::vector<Cost> capacities(ends.size());
  std::vector<Edge> reverses(ends.size());
  for (const Arc& arc : arcs) {
    const std::size_t there = next[arc.from]++;
    const std::size_t back = next[arc.to]++;
    ends[there] = {arc.from, arc.to};
    ends[back] = {arc.to, arc.from};
    capacities[there] = arc.forward;
    capacities[back] = arc.backward;
    reverses[there] = Edge(arc.to, back);
    reverses[back] = Edge(arc.from, there);
  }
  Network network(boost::edges_are_sorted, ends.begin(), ends.end(), items_);
  std::vector<Cost> residuals(ends.size());
  std::vector<boost::default_color_type> colors(items_);
  const auto byEdge = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, network));
  };
  boost::boykov_kolmogorov_max_flow(network, byEdge(capacities), byEdge(residuals),
                                    byEdge(reverses), colors.data(),
                                    get(boost::vertex_index, network), kFalse, kTrue);
  return transformed(colors, [](auto color) { return color != boost::black_color; });
}

}  // namespace grapnel
