#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace grapnel {

// A file's bytes, which stay on disk until they are read. Another program may write to the file
// meanwhile, and what it cuts off reads as zeros: ask `isIntact` before relying on what was read.
class MappedFile {
 public:
  // Fails with the cause alone.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();

  std::string_view bytes() const;
  bool isIntact() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace grapnel
