#pragma once

#include <span>
#include <vector>

#include "views/placement/placement.h"

namespace grapnel {

// Boxes, each after all that feed it. So every stretch is convex: no path leaves it and comes back.
class Sequence {
 public:
  // Of the links that form a cycle, one is ignored.
  Sequence(int count, const std::vector<Link>& links);

  int operator[](int position) const { return order_[position]; }
  int positionOf(int box) const { return positions_[box]; }
  const std::vector<int>& feedersOf(int box) const { return feeders_[box]; }

  // Reorders the stretch from `first` on, which has a key for each box, counted from 0. The boxes
  // of a key come to stand together, unless a path leaves them and comes back.
  void gather(int first, std::span<const int> keys);

 private:
  std::vector<int> order_;
  std::vector<int> positions_;
  std::vector<std::vector<int>> feeders_;
};

}  // namespace grapnel
