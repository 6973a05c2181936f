#pragma once

#include <mutex>
#include <set>
#include <string>

namespace grapnel {

// A copy that lasts for good: a step only refers to the names of its pass and its rule.
inline std::string_view intern(const std::string& name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.insert(name).first;
}

}  // namespace grapnel
