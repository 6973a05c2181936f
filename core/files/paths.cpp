#include "core/files/paths.h"

#include <QString>
#include <algorithm>

namespace grapnel {

namespace fs = std::filesystem;

bool isFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool isFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool isTaken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

fs::path realPath(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  fs::path real = fs::weakly_canonical(target, error);
  if (error) return target;
  return real.has_filename() ? real : real.parent_path();
}

bool isSameFile(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) || realPath(a) == realPath(b);
}

bool liesIn(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::vector<fs::path> filesIn(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> files(fs::directory_iterator(folder, ignored), {});
  std::erase_if(files, [](const fs::path& path) { return !isFile(path); });
  std::ranges::sort(files);
  return files;
}

std::string endingOf(const fs::path& path) {
  return QByteArray(path.extension().c_str()).toLower().toStdString();
}

bool isUtf8(const fs::path& path) { return QString(path.c_str()).toStdString() == path.native(); }

}  // namespace grapnel
