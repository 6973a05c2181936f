#include "core/graph/name_set.h"

namespace grapnel {

bool NameSet::insert(std::string_view name) {
  return hashes_.insert(hashOfName(name), {}, [](std::monostate) { return true; });
}

std::string NameSet::claim(std::string name) {
  if (insert(name)) return name;
  for (int& suffix = suffixes_[name];;)
    if (std::string numbered = name + "_" + std::to_string(++suffix); insert(numbered))
      return numbered;
}

}  // namespace grapnel
