#include "core/files/output_file.h"

#include <fcntl.h>

#include <QFile>
#include <QSaveFile>
#include <deque>

#include "kernels/error.h"

namespace grapnel {

namespace {

void check(bool succeeded, const QSaveFile& file) {
  if (!succeeded)
    fail("{}: cannot be written: {}", QFile::encodeName(file.fileName()).toStdString(),
         file.errorString().toStdString());
}

void begin(QSaveFile& file, const std::filesystem::path& path) {
  file.setFileName(QFile::decodeName(path.c_str()));
  check(file.open(QFile::WriteOnly | QFile::Unbuffered), file);
}

// On a full disk, a write stops short and reports no error. The next one names the cause.
void appendTo(QSaveFile& file, std::string_view rest) {
  while (!rest.empty()) {
    const qint64 written = file.write(rest.data(), static_cast<qint64>(rest.size()));
    check(written > 0, file);
    rest.remove_prefix(written);
  }
}

}  // namespace

void writeFiles(const std::vector<OutputFile>& files) {
  std::deque<QSaveFile> staged;
  for (const auto& [path, parts] : files) {
    begin(staged.emplace_back(), path);
    for (const std::string_view part : parts) appendTo(staged.back(), part);
  }
  for (QSaveFile& file : staged) check(file.commit(), file);
}

void streamFile(const std::filesystem::path& path,
                const std::function<void(const Append&)>& produce) {
  QSaveFile file;
  begin(file, path);
  produce([&](std::string_view part) {
    appendTo(file, part);
    // The disk then works on this part while the next is made.
    sync_file_range(file.handle(), 0, 0, SYNC_FILE_RANGE_WRITE);
  });
  check(file.commit(), file);
}

void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  writeFiles({{path, parts}});
}

}  // namespace grapnel
