#include "views/canvas/repeats.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace grapnel {

std::vector<Repeat> findRepeats(std::span<const std::size_t> items, int longest) {
  const int count = static_cast<int>(items.size());
  // By how many items it spares; of two that spare as many, the one of shorter blocks.
  const auto isWorse = [](const Repeat& a, const Repeat& b) {
    return std::tuple((a.times - 1) * a.length, -a.length, -a.first) <
           std::tuple((b.times - 1) * b.length, -b.length, -b.first);
  };
  std::vector<Repeat> candidates;
  for (int length = 1; length <= std::min(longest, count / 2); ++length) {
    for (int first = 0; first + 2 * length <= count;) {
      const int same = static_cast<int>(std::mismatch(items.begin() + first + length, items.end(),
                                                      items.begin() + first)
                                            .second -
                                        items.begin()) -
                       first;
      if (same >= length) candidates.push_back({first, length, 1 + same / length});
      first += same + 1;
    }
  }
  std::ranges::sort(candidates, isWorse);

  std::vector<Repeat> chosen;
  std::vector<bool> taken(count);
  for (const Repeat& repeat : candidates | std::views::reverse) {
    const auto begin = taken.begin() + repeat.first;
    const auto end = begin + std::ptrdiff_t{repeat.length} * repeat.times;
    if (std::find(begin, end, true) != end) continue;
    std::fill(begin, end, true);
    chosen.push_back(repeat);
  }
  std::ranges::sort(chosen, {}, &Repeat::first);
  return chosen;
}

}  // namespace grapnel
