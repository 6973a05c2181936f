#pragma once

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>
#include <vector>

namespace grapnel {

// Never zero, which marks a free slot.
inline std::size_t hashOfName(std::string_view name) {
  return std::max<std::size_t>(std::hash<std::string_view>()(name), 1);
}

// Values by the hashes of their names, which it does not keep. It is one flat array, so a look-up
// costs one cache miss however large the graph.
template <class Value>
class HashTable {
 public:
  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count))))
      if (slot.hash != 0) slots_[placeOf(slot.hash, [](const Value&) { return false; })] = slot;
  }

  // `fits` tells a value of the wanted name from another of the same hash. Null if there is none.
  const Value* find(std::size_t hash, auto fits) const {
    const Slot& slot = slots_[placeOf(hash, fits)];
    return slot.hash != 0 ? &slot.value : nullptr;
  }

  // False if one that fits is there already.
  bool insert(std::size_t hash, Value value, auto fits) {
    reserve(size_ + 1);
    Slot& slot = slots_[placeOf(hash, fits)];
    if (slot.hash != 0) return false;
    slot = {hash, value};
    ++size_;
    return true;
  }

 private:
  struct Slot {
    std::size_t hash = 0;
    [[no_unique_address]] Value value{};
  };

  std::size_t placeOf(std::size_t hash, auto fits) const {
    for (std::size_t probe = hash;; ++probe) {
      const std::size_t place = probe & (slots_.size() - 1);
      const Slot& slot = slots_[place];
      if (slot.hash == 0 || (slot.hash == hash && fits(slot.value))) return place;
    }
  }

  // A power of two, and at most half full.
  std::vector<Slot> slots_{1};
  std::size_t size_ = 0;
};

}  // namespace grapnel
