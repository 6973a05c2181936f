#pragma once

#include <vector>

#include "views/placement/placement.h"

namespace grapnel {

// A row for each of `count` boxes, such that links run downwards and stay short. Where links form a
// cycle, one of them runs upwards.
std::vector<int> assignRanks(int count, const std::vector<Link>& links);

// A turn for each box, no earlier than those of the boxes that feed it. Only the boxes of a cycle
// share one. A branch is finished before the next begins, and begins just before it is needed.
std::vector<int> assignTurns(int count, const std::vector<Link>& links);

// Sets of 0 to count − 1 that grow by joining.
class Partition {
 public:
  explicit Partition(std::size_t count);

  void join(int a, int b) { parents_[find(a)] = find(b); }
  int find(int item);
  // In the order of their first items.
  std::vector<std::vector<int>> sets();

 private:
  std::vector<int> parents_;
};

}  // namespace grapnel
