#pragma once

#include <compare>
#include <vector>

namespace grapnel {

// The least room between two boxes of one row.
constexpr int kColumnGap = 28;

// A connected graph in which each edge joins one row to the next.
struct DotProblem {
  struct Edge {
    int from = 0;
    int to = 0;
    // How much it wants to be vertical.
    int weight = 1;
    auto operator<=>(const Edge&) const = default;
  };
  std::vector<int> widths;
  std::vector<Edge> edges;
  auto operator<=>(const DotProblem&) const = default;
};

// The centre of each node along its row; empty if Graphviz fails. A call cannot be cancelled.
std::vector<double> solveWithDot(const DotProblem& problem);

}  // namespace grapnel
