#include "views/placement/ranks.h"

#include <algorithm>
#include <climits>
#include <numeric>
#include <ranges>

namespace grapnel {
namespace {

using Neighbours = std::vector<std::vector<int>>;

// Each box before its successors, but for the links that close a cycle.
std::vector<int> forwardOrder(const Neighbours& successors, const Neighbours& predecessors) {
  std::vector<int> roots(successors.size());
  std::iota(roots.begin(), roots.end(), 0);
  // Entering a loop from outside makes its own back edge the one that runs upwards.
  std::ranges::stable_partition(roots, [&](int box) { return predecessors[box].empty(); });
  std::vector<bool> seen(successors.size());
  std::vector<int> order;
  std::vector<std::pair<int, std::size_t>> path;
  for (const int root : roots) {
    if (!seen[root]) path.emplace_back(root, 0);
    while (!path.empty()) {
      const auto [box, next] = path.back();
      seen[box] = true;
      ++path.back().second;
      if (next == successors[box].size()) {
        order.push_back(box);
        path.pop_back();
      } else if (!seen[successors[box][next]]) {
        path.emplace_back(successors[box][next], 0);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::pair<Neighbours, Neighbours> successorsAndPredecessors(int count,
                                                            const std::vector<Link>& links) {
  Neighbours successors(count);
  Neighbours predecessors(count);
  for (const Link& link : links) {
    successors[link.from].push_back(link.to);
    predecessors[link.to].push_back(link.from);
  }
  return {std::move(successors), std::move(predecessors)};
}

}  // namespace

std::vector<int> assignRanks(int count, const std::vector<Link>& links) {
  const auto [successors, predecessors] = successorsAndPredecessors(count, links);
  const std::vector<int> order = forwardOrder(successors, predecessors);
  std::vector<int> ranks(count, -1);
  for (const int box : order) {
    int rank = 0;
    for (const int before : predecessors[box]) rank = std::max(rank, ranks[before] + 1);
    ranks[box] = rank;
  }
  // A box sinks towards its readers where that stretches no more links than it shortens.
  for (const int box : order | std::views::reverse) {
    if (successors[box].size() < predecessors[box].size()) continue;
    int lowest = INT_MAX;
    for (const int after : successors[box])
      if (ranks[after] > ranks[box]) lowest = std::min(lowest, ranks[after] - 1);
    if (lowest != INT_MAX) ranks[box] = lowest;
  }
  return ranks;
}

// Kosaraju's algorithm, from the outputs up.
std::vector<int> assignTurns(int count, const std::vector<Link>& links) {
  const auto [readers, feeders] = successorsAndPredecessors(count, links);
  std::vector<int> turns(count, -1);
  std::vector<int> pending;
  for (int turn = count; const int root : forwardOrder(feeders, readers)) {
    --turn;
    for (pending = {root}; !pending.empty();) {
      const int box = pending.back();
      pending.pop_back();
      if (turns[box] >= 0) continue;
      turns[box] = turn;
      pending.insert(pending.end(), readers[box].begin(), readers[box].end());
    }
  }
  return turns;
}

Partition::Partition(std::size_t count) : parents_(count) {
  std::iota(parents_.begin(), parents_.end(), 0);
}

int Partition::find(int item) {
  while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
  return item;
}

std::vector<std::vector<int>> Partition::sets() {
  std::vector<std::vector<int>> all;
  std::vector<int> indexOfRoot(parents_.size(), -1);
  for (int item = 0; item < std::ssize(parents_); ++item) {
    int& index = indexOfRoot[find(item)];
    if (index < 0) {
      index = static_cast<int>(all.size());
      all.emplace_back();
    }
    all[index].push_back(item);
  }
  return all;
}

}  // namespace grapnel
