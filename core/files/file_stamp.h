#pragma once

#include <sys/stat.h>

#include <filesystem>

namespace grapnel {

// What tells, without reading a file, whether it has been written or replaced since.
class FileStamp {
 public:
  FileStamp() = default;
  explicit FileStamp(const std::filesystem::path& path) { stat(path.c_str(), &facts_); }
  explicit FileStamp(int handle) { fstat(handle, &facts_); }

  bool isStill(const FileStamp& earlier) const {
    const struct stat& then = earlier.facts_;
    const auto isSame = [](timespec a, timespec b) {
      return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
    };
    // A writer can set the time of modification back, but not the time of change. That one also
    // moves when the file gains or loses a name, which leaves its bytes alone.
    return facts_.st_ino == then.st_ino && facts_.st_size == then.st_size &&
           isSame(facts_.st_mtim, then.st_mtim) &&
           (isSame(facts_.st_ctim, then.st_ctim) || facts_.st_nlink != then.st_nlink);
  }

 private:
  struct stat facts_{};
};

}  // namespace grapnel
