#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace grapnel {

// A file in the making, beside its place. It appears there whole and on the disk, or what was there
// stays. A link stays too, and its target is written. Each call fails with the path and the cause.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void append(std::string_view part);
  // Waits for the disk, so that little is left that could fail. A commit does that too.
  void sync();
  void commit();
  // Fails where the name is taken.
  void commitAsNew();

 private:
  void check(bool succeeded) const;
  void seal();
  void moveIntoPlace();

  std::filesystem::path path_;
  std::filesystem::path target_;
  // Empty while it has no name, which is until the last moment where the file system allows that.
  std::filesystem::path draft_;
  int handle_ = -1;
};

// Writes the parts one after another.
void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

struct OutputFile {
  std::filesystem::path path;
  std::vector<std::string_view> parts;

  // Whether it can be written, or is there already, without replacing anything.
  bool replacesNothing() const;
};

// Writes a file that refers to `companions`. Those replace nothing and appear first, so one rename
// switches from all that is old to all that is new. `check` may still stop it by failing.
void writeWithCompanions(const OutputFile& file, const std::vector<OutputFile>& companions,
                         const std::function<void()>& check);

// The path, and also its target where it is a link. A companion is looked for beside either.
std::vector<std::filesystem::path> namesOfOutput(const std::filesystem::path& path);

// Waits until a file, or the list of a folder, is on the disk.
void syncToDisk(const std::filesystem::path& path);

// Fails where writing `output` would replace one of `inputs`.
void checkSpares(const std::filesystem::path& output,
                 const std::vector<std::filesystem::path>& inputs);

}  // namespace grapnel
