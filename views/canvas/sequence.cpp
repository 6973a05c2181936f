#include "views/canvas/sequence.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "views/placement/ranks.h"

namespace grapnel {
namespace {

template <class T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

// A topological order that stays with one key for as long as it can. Keys take their turns, and
// those that share a turn go by their earliest box that is ready.
std::vector<int> orderByKeys(std::span<const int> keys, const std::vector<int>& turns,
                             const std::vector<Link>& links) {
  std::vector<std::vector<int>> readers(keys.size());
  std::vector<int> waitingFor(keys.size());
  for (const Link& link : links) {
    readers[link.from].push_back(link.to);
    ++waitingFor[link.to];
  }
  LeastFirst<std::pair<int, int>> ready;
  std::vector<LeastFirst<int>> readyOfKey(turns.size());
  const auto offer = [&](int box) {
    ready.emplace(turns[keys[box]], box);
    readyOfKey[keys[box]].push(box);
  };
  for (int box = 0; box < std::ssize(keys); ++box)
    if (waitingFor[box] == 0) offer(box);

  std::vector<int> order;
  std::vector<bool> done(keys.size());
  while (!ready.empty()) {
    const int next = ready.top().second;
    ready.pop();
    if (done[next]) continue;
    for (LeastFirst<int>& same = readyOfKey[keys[next]]; !same.empty();) {
      const int box = same.top();
      same.pop();
      order.push_back(box);
      done[box] = true;
      for (const int reader : readers[box])
        if (--waitingFor[reader] == 0) offer(reader);
    }
  }
  return order;
}

}  // namespace

Sequence::Sequence(int count, const std::vector<Link>& links)
    : order_(count), positions_(count), feeders_(count) {
  const std::vector<int> ranks = assignRanks(count, links);
  for (const Link& link : links)
    if (ranks[link.from] < ranks[link.to]) feeders_[link.to].push_back(link.from);
  std::iota(order_.begin(), order_.end(), 0);
  positions_ = order_;
  gather(0, std::vector<int>(count));
}

void Sequence::gather(int first, std::span<const int> keys) {
  if (keys.empty()) return;
  std::vector<Link> links;
  std::vector<Link> betweenKeys;
  for (int to = 0; to < std::ssize(keys); ++to) {
    for (const int feeder : feeders_[order_[first + to]]) {
      const int from = positions_[feeder] - first;
      if (from < 0) continue;
      links.push_back({from, to});
      if (keys[from] != keys[to]) betweenKeys.push_back({keys[from], keys[to]});
    }
  }
  std::vector<int> boxes =
      orderByKeys(keys, assignTurns(std::ranges::max(keys) + 1, betweenKeys), links);
  for (int& box : boxes) box = order_[first + box];
  for (int position = first; const int box : boxes) {
    order_[position] = box;
    positions_[box] = position++;
  }
}

}  // namespace grapnel
