#include "core/files/output_file.h"

#include <QFile>
#include <QSaveFile>
#include <algorithm>

#include "kernels/error.h"

namespace grapnel {

void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  QSaveFile file(QFile::decodeName(path.c_str()));
  // On a full disk, a write stops short and reports no error. The next one names the cause.
  const auto append = [&](std::string_view rest) {
    while (!rest.empty()) {
      const qint64 written = file.write(rest.data(), static_cast<qint64>(rest.size()));
      if (written <= 0) return false;
      rest.remove_prefix(written);
    }
    return true;
  };
  if (file.open(QFile::WriteOnly | QFile::Unbuffered) && std::ranges::all_of(parts, append) &&
      file.commit())
    return;
  fail("{}: cannot be written: {}", path.string(), file.errorString().toStdString());
}

}  // namespace grapnel
