#include "core/graph/name_set.h"

#include <algorithm>
#include <utility>

namespace grapnel {

bool NameSet::insert(std::string_view name) {
  constexpr std::size_t kFewestSlots = 64;
  if (2 * size_ >= slots_.size()) {
    const auto old =
        std::exchange(slots_, std::vector<std::size_t>(std::max(kFewestSlots, 2 * slots_.size())));
    size_ = 0;
    for (const std::size_t hash : old)
      if (hash != 0) insertHash(hash);
  }
  return insertHash(std::max<std::size_t>(std::hash<std::string_view>()(name), 1));
}

std::string NameSet::claim(std::string name) {
  if (insert(name)) return name;
  for (int& suffix = suffixes_[name];;)
    if (std::string numbered = name + "_" + std::to_string(++suffix); insert(numbered))
      return numbered;
}

bool NameSet::insertHash(std::size_t hash) {
  for (std::size_t probe = hash;; ++probe) {
    std::size_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == hash) return false;
    if (slot != 0) continue;
    slot = hash;
    ++size_;
    return true;
  }
}

}  // namespace grapnel
