#pragma once

#include <cstdint>

namespace grapnel {

// What tells, without reading a file, whether it has been written or replaced since.
// `platform::stampOf` takes one.
struct FileStamp {
  struct Time {
    std::int64_t seconds = 0;
    std::int64_t nanoseconds = 0;
    bool operator==(const Time&) const = default;
  };

  std::uint64_t identity = 0;
  std::int64_t size = 0;
  std::uint64_t names = 0;
  Time modified;
  Time changed;

  bool isStill(const FileStamp& earlier) const {
    // A writer can set the time of modification back, but not the time of change. That one also
    // moves when the file gains or loses a name, which leaves its bytes alone.
    return identity == earlier.identity && size == earlier.size && modified == earlier.modified &&
           (changed == earlier.changed || names != earlier.names);
  }
};

}  // namespace grapnel
