#include "views/canvas/repeats.h"

#include <algorithm>
#include <ranges>

namespace grapnel {

std::vector<Repeat> findRepeats(std::span<const Node* const> nodes) {
  constexpr int kShortest = 4;
  constexpr int kLongest = 512;
  const int count = static_cast<int>(nodes.size());
  std::vector<const Op*> ops(count);
  std::ranges::transform(nodes, ops.begin(), &Node::op);

  // By how many nodes it spares; of two that spare as many, the one of shorter blocks.
  const auto isWorse = [](const Repeat& a, const Repeat& b) {
    return std::tuple((a.times - 1) * a.length, -a.length, -a.first) <
           std::tuple((b.times - 1) * b.length, -b.length, -b.first);
  };
  std::vector<Repeat> candidates;
  for (int length = kShortest; length <= std::min(kLongest, count / 2); ++length) {
    for (int first = 0; first + 2 * length <= count;) {
      const int same =
          static_cast<int>(
              std::mismatch(ops.begin() + first + length, ops.end(), ops.begin() + first).second -
              ops.begin()) -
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
