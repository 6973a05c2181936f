#include "views/placement/columns.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "views/placement/ranks.h"

namespace grapnel {
namespace {

// Items and edges in one call of dot, which keeps it to some milliseconds. A band of one row needs
// no call, so a graph that is too wide falls back to plain layers.
constexpr std::size_t kBudget = 700;

// Waypoints line up before boxes do, and a link bends where the two meet.
int weightBetween(const Item& from, const Item& to) {
  if (from.waypoint != to.waypoint) return 1;
  return from.waypoint ? 8 : 6;
}

}  // namespace

void Columns::arrange(const std::vector<std::vector<int>>& rows) {
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    progress_.report("placing", static_cast<double>(first) / static_cast<double>(rows.size()));
    end = endOfBand(rows, first);
    std::vector<int> band;
    for (std::size_t row = first; row < end; ++row)
      band.insert(band.end(), rows[row].begin(), rows[row].end());
    if (arrangeBand(band)) continue;
    for (std::size_t row = first; row < end; ++row) arrangeBand(rows[row]);
  }
}

std::size_t Columns::endOfBand(const std::vector<std::vector<int>>& rows, std::size_t first) const {
  std::size_t cost = rows[first].size();
  std::size_t best = first + 1;
  std::size_t fewest = SIZE_MAX;
  for (std::size_t row = first + 1; row < rows.size(); ++row) {
    std::size_t crossing = 0;
    for (const int item : rows[row]) crossing += items_[item].feeders.size();
    if (crossing <= 1) return row;
    if (crossing <= fewest || cost < kBudget / 2) {
      best = row;
      fewest = crossing;
    }
    cost += rows[row].size() + crossing;
    if (cost > kBudget) return best;
  }
  return rows.size();
}

bool Columns::arrangeBand(const std::vector<int>& band) {
  const int topRow = items_[band.front()].row;
  for (int i = 0; i < std::ssize(band); ++i) local_[band[i]] = i;
  Partition connected(band.size());
  for (const int item : band)
    for (const int feeder : items_[item].feeders)
      if (items_[item].row > topRow) connected.join(local_[item], local_[feeder]);

  std::vector<Part> parts;
  for (std::vector<int>& members : connected.sets()) {
    for (int& member : members) member = band[member];
    Part& part = parts.emplace_back(Part{std::move(members)});
    if (!solve(part, topRow)) return false;
    moveUnderFeeders(part, topRow);
  }
  separate(parts);
  return true;
}

bool Columns::solve(Part& part, int topRow) {
  DotProblem problem;
  for (const int index : part.items) {
    const Item& item = items_[index];
    local_[index] = static_cast<int>(problem.widths.size());
    problem.widths.push_back(item.width);
    for (const int feeder : item.feeders)
      if (item.row > topRow)
        problem.edges.push_back(
            {local_[feeder], local_[index], weightBetween(items_[feeder], item)});
  }
  auto solution = solved_.find(problem);
  if (solution == solved_.end())
    solution =
        solved_.emplace(problem, problem.edges.empty() ? std::vector{0.0} : solveWithDot(problem))
            .first;
  for (std::size_t i = 0; i < solution->second.size(); ++i)
    items_[part.items[i]].x = solution->second[i];
  return !solution->second.empty();
}

// Takes the part or its mirror image, whichever bends the links from above less.
void Columns::moveUnderFeeders(Part& part, int topRow) {
  double leastBending = HUGE_VAL;
  double bestSide = 1;
  for (const double side : {1.0, -1.0}) {
    std::vector<double> offsets;
    for (const int item : part.items)
      for (const int feeder : items_[item].feeders)
        if (items_[item].row == topRow) offsets.push_back(items_[feeder].x - side * items_[item].x);
    if (offsets.empty()) return;
    std::ranges::sort(offsets);
    const double median = offsets[offsets.size() / 2];
    double bending = 0;
    for (const double offset : offsets) bending += std::abs(offset - median);
    if (bending >= leastBending) continue;
    leastBending = bending;
    bestSide = side;
    part.shift = median;
  }
  for (const int item : part.items) items_[item].x *= bestSide;
}

// Pushes the parts apart from left to right, and then takes back the typical push.
void Columns::separate(std::vector<Part>& parts) {
  std::ranges::stable_sort(
      parts, {}, [&](const Part& part) { return items_[part.items.front()].x + part.shift; });
  std::map<int, double> rightEdges;
  std::vector<double> pushes;
  for (const Part& part : parts) {
    double push = 0;
    for (const int index : part.items) {
      const Item& item = items_[index];
      if (const auto edge = rightEdges.find(item.row); edge != rightEdges.end())
        push = std::max(push, edge->second + kColumnGap - (item.x + part.shift - item.width / 2.0));
    }
    for (const int index : part.items) {
      Item& item = items_[index];
      item.x += part.shift + push;
      double& edge = rightEdges.try_emplace(item.row, -HUGE_VAL).first->second;
      edge = std::max(edge, item.x + item.width / 2.0);
      pushes.push_back(push);
    }
  }
  std::ranges::sort(pushes);
  for (const Part& part : parts)
    for (const int index : part.items) items_[index].x -= pushes[(pushes.size() - 1) / 2];
}

}  // namespace grapnel
