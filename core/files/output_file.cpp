#include "core/files/output_file.h"

#include <QFile>
#include <QSaveFile>
#include <algorithm>
#include <deque>

#include "kernels/error.h"

namespace grapnel {

namespace {

// On a full disk, a write stops short and reports no error. The next one names the cause.
bool append(QSaveFile& file, std::string_view rest) {
  while (!rest.empty()) {
    const qint64 written = file.write(rest.data(), static_cast<qint64>(rest.size()));
    if (written <= 0) return false;
    rest.remove_prefix(written);
  }
  return true;
}

void check(bool succeeded, const QSaveFile& file) {
  if (!succeeded)
    fail("{}: cannot be written: {}", QFile::encodeName(file.fileName()).toStdString(),
         file.errorString().toStdString());
}

}  // namespace

void writeFiles(const std::vector<OutputFile>& files) {
  std::deque<QSaveFile> staged;
  for (const auto& [path, parts] : files) {
    QSaveFile& file = staged.emplace_back(QFile::decodeName(path.c_str()));
    check(file.open(QFile::WriteOnly | QFile::Unbuffered) &&
              std::ranges::all_of(parts, [&](std::string_view part) { return append(file, part); }),
          file);
  }
  for (QSaveFile& file : staged) check(file.commit(), file);
}

void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  writeFiles({{path, parts}});
}

}  // namespace grapnel
