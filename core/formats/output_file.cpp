#include "core/formats/output_file.h"

#include <QFile>
#include <QSaveFile>

#include "kernels/error.h"

namespace grapnel {

void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  QSaveFile file(QFile::decodeName(path.c_str()));
  if (file.open(QFile::WriteOnly | QFile::Unbuffered)) {
    for (const std::string_view part : parts)
      file.write(part.data(), static_cast<qint64>(part.size()));
    if (file.commit()) return;
  }
  fail("{}: cannot be written: {}", path.string(), file.errorString().toStdString());
}

}  // namespace grapnel
