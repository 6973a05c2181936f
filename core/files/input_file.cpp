#include "core/files/input_file.h"

#include <fcntl.h>

#include <fstream>

#include "core/files/open_qfile.h"
#include "core/files/paths.h"
#include "kernels/error.h"

namespace grapnel {

void openToRead(QFile& file, const std::filesystem::path& path) {
  if (isFolder(path)) fail("it is a folder");
  const int handle = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (handle < 0) fail("{}", std::generic_category().message(errno));
  if (!file.open(handle, QFile::ReadOnly | QFile::Unbuffered, QFile::AutoCloseHandle))
    fail("{}", file.errorString().toStdString());
}

std::string readFile(const std::filesystem::path& path) {
  QFile file;
  openToRead(file, path);
  std::string bytes(file.size(), 0);
  const qint64 count = file.read(bytes.data(), std::ssize(bytes));
  if (count < 0) fail("{}", file.errorString().toStdString());
  bytes.resize(count);
  // A pipe has no size.
  bytes += file.readAll().toStdString();
  return bytes;
}

std::string headOf(const std::filesystem::path& path, std::size_t bytes) {
  if (!isFile(path)) return "";
  std::string head(bytes, 0);
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  return head;
}

}  // namespace grapnel
