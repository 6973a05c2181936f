#pragma once

#include <cstdint>
#include <vector>

namespace grapnel {

// Gives each item one of two labels, at the least total cost, by a minimum cut.
class MinimumCut {
 public:
  __extension__ using Cost = __int128;

  // Items that always have the label false, and true.
  static constexpr int kFalse = 0;
  static constexpr int kTrue = 1;
  static int fixed(bool label) { return label ? kTrue : kFalse; }

  int addItem() { return items_++; }
  // The cost is paid once, unless all of the items get the same label.
  void chargeUnlessEqual(std::vector<int> items, Cost cost);
  std::vector<bool> solve() const;

 private:
  struct Arc {
    int from;
    int to;
    Cost forward;
    Cost backward;
  };

  int items_ = 2;
  std::vector<Arc> arcs_;
};

}  // namespace grapnel
