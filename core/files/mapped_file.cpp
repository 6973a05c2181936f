#include "core/files/mapped_file.h"

#include <optional>

#include "core/files/open_qfile.h"
#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {

struct MappedFile::State {
  std::filesystem::path path;
  QFile file;
  FileStamp stamp;
  std::string_view bytes;
  // An empty file has none.
  std::optional<platform::MappingGuard> guard;
};

MappedFile::MappedFile(const std::filesystem::path& path) : state_(std::make_unique<State>()) {
  state_->path = path;
  QFile& file = state_->file;
  openToRead(file, path);
  state_->stamp = platform::stampOf(file.handle());
  if (const qint64 size = file.size(); size > 0) {
    auto* first = reinterpret_cast<char*>(file.map(0, size));
    if (!first) fail("{}", file.errorString().toStdString());
    state_->bytes = std::string_view(first, size);
    state_->guard.emplace(first, size);
  }
  // A model may have a file for each of thousands of weights. Once handles run short, a file is
  // closed, and checked for changes by its path.
  if (file.handle() > platform::mostOpenFiles() / 2) file.close();
}

MappedFile::~MappedFile() = default;

std::string_view MappedFile::bytes() const { return state_->guard ? state_->bytes : ""; }

bool MappedFile::isIntact() const {
  const QFile& file = state_->file;
  const FileStamp now =
      file.isOpen() ? platform::stampOf(file.handle()) : platform::stampOf(state_->path);
  return now.isStill(state_->stamp) && !(state_->guard && state_->guard->isTorn());
}

}  // namespace grapnel
