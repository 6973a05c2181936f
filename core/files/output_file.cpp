#include "core/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <QRandomGenerator>
#include <deque>
#include <utility>

#include "core/files/mapped_file.h"
#include "core/files/paths.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

constexpr int kWriting = O_WRONLY | O_CLOEXEC;
constexpr int kCreating = kWriting | O_CREAT | O_EXCL;

[[noreturn]] void failToWrite(const fs::path& path, int cause) {
  fail("{}: cannot be written: {}", path.string(), std::generic_category().message(cause));
}

fs::path draftBeside(const fs::path& target) {
  return target.parent_path() /
         fmt::format(".grapnel-{:016x}", QRandomGenerator::system()->generate64());
}

}  // namespace

StagedFile::StagedFile(fs::path path) : path_(std::move(path)), target_(realPath(path_)) {
  const bool replaces = isTaken(target_);
  if (replaces && !isFile(target_)) fail("{}: cannot be written: it is no file", path_.string());
  check(!replaces || access(target_.c_str(), W_OK) == 0);
  // A file with no name leaves nothing behind when the program is killed.
  handle_ = open(target_.parent_path().c_str(), kWriting | O_TMPFILE, DEFFILEMODE);
  if (handle_ < 0) handle_ = open((draft_ = draftBeside(target_)).c_str(), kCreating, DEFFILEMODE);
  check(handle_ >= 0);
  if (struct stat old{}; stat(target_.c_str(), &old) == 0)
    fchmod(handle_, old.st_mode & ACCESSPERMS);
}

StagedFile::~StagedFile() {
  if (handle_ >= 0) close(handle_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void StagedFile::check(bool succeeded) const {
  if (!succeeded) failToWrite(path_, errno);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the file is its state.
void StagedFile::append(std::string_view part) {
  constexpr std::size_t kLargePart = 1 << 16;
  // On a full disk, a write stops short and reports no error. The next one names the cause.
  for (std::string_view rest = part; !rest.empty();) {
    const ssize_t written = write(handle_, rest.data(), rest.size());
    check(written > 0 || errno == EINTR);
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  // The disk then works on this part while the next is made.
  if (part.size() >= kLargePart) sync_file_range(handle_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the file is its state.
void StagedFile::sync() { check(fsync(handle_) == 0); }

void StagedFile::seal() {
  sync();
  if (draft_.empty())
    check(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", handle_).c_str(), AT_FDCWD,
                 (draft_ = draftBeside(target_)).c_str(), AT_SYMLINK_FOLLOW) == 0);
  check(close(std::exchange(handle_, -1)) == 0);
}

void StagedFile::moveIntoPlace() {
  check(rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
  syncToDisk(target_.parent_path());
}

void StagedFile::commit() {
  seal();
  moveIntoPlace();
}

void StagedFile::commitAsNew() {
  seal();
  // Not each file system can rename without replacing, but each can create so.
  const int claim = open(target_.c_str(), kCreating, DEFFILEMODE);
  check(claim >= 0);
  close(claim);
  moveIntoPlace();
}

void writeFile(const fs::path& path, std::initializer_list<std::string_view> parts) {
  writeWithCompanions({path, parts}, {}, [] {});
}

bool OutputFile::replacesNothing() const {
  if (!isTaken(path)) return true;
  if (!isFile(path) || access(path.c_str(), R_OK) != 0) return false;
  const MappedFile present(path);
  std::string_view rest = present.bytes();
  for (const std::string_view part : parts) {
    if (!rest.starts_with(part)) return false;
    rest.remove_prefix(part.size());
  }
  return rest.empty();
}

void writeWithCompanions(const OutputFile& file, const std::vector<OutputFile>& companions,
                         const std::function<void()>& check) {
  StagedFile staged(file.path);
  std::deque<StagedFile> added;
  for (const OutputFile& companion : companions) {
    if (!isTaken(companion.path)) {
      added.emplace_back(companion.path);
      for (const std::string_view part : companion.parts) added.back().append(part);
    } else if (companion.replacesNothing()) {
      syncToDisk(companion.path);
    } else {
      failToWrite(companion.path, EEXIST);
    }
  }
  for (const std::string_view part : file.parts) staged.append(part);
  if (!added.empty()) staged.sync();
  check();
  for (StagedFile& companion : added) companion.commitAsNew();
  staged.commit();
}

std::vector<fs::path> namesOfOutput(const fs::path& path) {
  const fs::path named = realPath(fs::absolute(path).parent_path()) / path.filename();
  const fs::path real = realPath(path);
  return named == real ? std::vector{named} : std::vector{named, real};
}

void syncToDisk(const fs::path& path) {
  const int handle = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = handle >= 0 && fsync(handle) == 0 ? 0 : errno;
  if (handle >= 0) close(handle);
  // Some folders can be written and not read, and some file systems cannot sync a folder.
  const bool isExcused = (cause == EACCES || cause == EINVAL) && isFolder(path);
  if (cause != 0 && !isExcused) failToWrite(path, cause);
}

void checkSpares(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs)
    if (!input.empty() && isSameFile(output, input))
      fail("{}: not written, since it would replace the input {}", output.string(), input.string());
}

}  // namespace grapnel
