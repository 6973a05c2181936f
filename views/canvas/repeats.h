#pragma once

#include <span>
#include <vector>

namespace grapnel {

// A stretch in which the same `length` items come again and again.
struct Repeat {
  int first = 0;
  int length = 0;
  int times = 0;
};

// In the order of the items. They do not overlap, and the one that covers most goes before others.
// None is longer than `longest`.
std::vector<Repeat> findRepeats(std::span<const std::size_t> items, int longest);

}  // namespace grapnel
