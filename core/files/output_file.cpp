#include "core/files/output_file.h"

#include <QRandomGenerator>
#include <deque>
#include <utility>

#include "core/files/mapped_file.h"
#include "core/files/paths.h"
#include "core/graph/weight_bytes.h"
#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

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
  check(!replaces || platform::mayWrite(target_));
  // A file with no name leaves nothing behind when the program is killed.
  handle_ = platform::createNamelessFile(target_.parent_path());
  if (handle_ < 0) handle_ = platform::createFile(draft_ = draftBeside(target_));
  check(handle_ >= 0);
  platform::copyPermissions(target_, handle_);
}

StagedFile::~StagedFile() {
  if (handle_ >= 0) platform::closeFile(handle_);
  if (std::error_code ignored; !draft_.empty()) fs::remove(draft_, ignored);
}

void StagedFile::check(bool succeeded) const {
  if (!succeeded) failToWrite(path_, errno);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the file is its state.
void StagedFile::append(std::string_view part) {
  constexpr std::size_t kLargePart = 1 << 16;
  forEachPiece(part, [&](std::string_view piece) { check(platform::writeAll(handle_, piece)); });
  // The disk then works on this part while the next is made.
  if (part.size() >= kLargePart) platform::beginSync(handle_);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the file is its state.
void StagedFile::sync() { check(platform::syncFile(handle_)); }

void StagedFile::seal() {
  sync();
  if (draft_.empty()) check(platform::giveName(handle_, draft_ = draftBeside(target_)));
  check(platform::closeFile(std::exchange(handle_, -1)));
}

void StagedFile::moveIntoPlace() {
  std::error_code error;
  fs::rename(draft_, target_, error);
  if (error) failToWrite(path_, error.value());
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
  const int claim = platform::createFile(target_);
  check(claim >= 0);
  platform::closeFile(claim);
  moveIntoPlace();
}

void writeFile(const fs::path& path, std::initializer_list<std::string_view> parts) {
  writeWithCompanions({path, parts}, {}, [] {});
}

bool OutputFile::replacesNothing() const {
  if (!isTaken(path)) return true;
  if (!isFile(path) || !platform::mayRead(path)) return false;
  const MappedFile present(path);
  std::string_view rest = present.bytes();
  for (const std::string_view part : parts) {
    if (!sameBytes(rest.substr(0, part.size()), part)) return false;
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
  const int handle = platform::openToRead(path);
  const int cause = handle >= 0 && platform::syncFile(handle) ? 0 : errno;
  if (handle >= 0) platform::closeFile(handle);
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
