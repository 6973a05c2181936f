#pragma once

#include <map>
#include <vector>

#include "core/progress.h"
#include "views/placement/dot.h"

namespace grapnel {

// A box, or a waypoint of a link.
struct Item {
  int row = 0;
  int width = 0;
  bool waypoint = false;
  // In the row above.
  std::vector<int> feeders;
  // Of its centre.
  double x = 0;
};

// Sets the x of items, band by band. It remembers what dot answered, for blocks that repeat.
class Columns {
 public:
  Columns(std::vector<Item>& items, const Progress& progress)
      : items_(items), progress_(progress), local_(items.size()) {}

  // `rows` lists the items of one connected graph.
  void arrange(const std::vector<std::vector<int>>& rows);

 private:
  struct Part {
    std::vector<int> items;
    double shift = 0;
  };

  std::size_t endOfBand(const std::vector<std::vector<int>>& rows, std::size_t first) const;
  bool arrangeBand(const std::vector<int>& band);
  bool solve(Part& part, int topRow);
  void moveUnderFeeders(Part& part, int topRow);
  void separate(std::vector<Part>& parts);

  std::vector<Item>& items_;
  const Progress& progress_;
  // An item's index within the band or the part at hand.
  std::vector<int> local_;
  std::map<DotProblem, std::vector<double>> solved_;
};

}  // namespace grapnel
