#pragma once

#include <QTemporaryDir>
#include <filesystem>
#include <string>

namespace grapnel::test {

// A folder that is gone after the test.
class Scratch {
 public:
  Scratch() = default;
  // Qt cannot remove a file whose name is not UTF-8.
  ~Scratch() {
    std::error_code ignored;
    if (folder_.isValid()) std::filesystem::remove_all(path(""), ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string path(const std::string& name) const {
    return folder_.path().toStdString() + "/" + name;
  }
  // Returns the path.
  std::string write(const std::string& name, std::string_view bytes) const;
  std::string read(const std::string& name) const;
  bool has(const std::string& name) const;

 private:
  QTemporaryDir folder_;
};

}  // namespace grapnel::test
