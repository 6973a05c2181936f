#include "core/files/zip_archive.h"

#include <minizip/unzip.h>

#include "core/graph/transformed.h"
#include "kernels/error.h"

namespace grapnel {

// Lets minizip read from memory.
struct ZipArchive::Cursor {
  explicit Cursor(std::string_view bytes) : bytes(bytes) {
    zlib_filefunc64_def calls{
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = [](void*, void* self, void* to,
                         uLong count) { return of(self).read(to, count); },
        .ztell64_file = [](void*, void* self) -> ZPOS64_T { return of(self).place; },
        .zseek64_file = [](void*, void* self, ZPOS64_T by,
                           int from) { return of(self).seek(by, from); },
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
    archive.reset(unzOpen2_64("", &calls));
  }

  static Cursor& of(void* self) { return *static_cast<Cursor*>(self); }

  uLong read(void* to, uLong count) {
    const std::size_t copied = bytes.copy(static_cast<char*>(to), count, place);
    place += copied;
    return copied;
  }

  long seek(std::size_t by, int from) {
    if (from != ZLIB_FILEFUNC_SEEK_SET) by += from == ZLIB_FILEFUNC_SEEK_CUR ? place : bytes.size();
    if (by > bytes.size()) return -1;
    place = by;
    return 0;
  }

  std::string_view bytes;
  std::size_t place = 0;
  std::unique_ptr<void, int (*)(void*)> archive{nullptr, unzClose};
};

ZipArchive::ZipArchive(Bytes file)
    : file_(std::move(file)), cursor_(std::make_unique<Cursor>(file_.view())) {
  void* archive = cursor_->archive.get();
  if (!archive) fail("the archive is truncated or damaged");
  std::string name(UINT16_MAX, 0);
  for (int status = unzGoToFirstFile(archive); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive)) {
    unz_file_info64 facts;
    unz64_file_pos place;
    if (status != UNZ_OK || unzGetFilePos64(archive, &place) != UNZ_OK ||
        unzGetCurrentFileInfo64(archive, &facts, name.data(), name.size(), nullptr, 0, nullptr,
                                0) != UNZ_OK)
      fail("the archive is truncated or damaged");
    // In parentheses, since minizip-ng's position is signed.
    entries_[name.substr(0, facts.size_filename)] =
        Entry(place.pos_in_zip_directory, place.num_of_file);
  }
}

ZipArchive::~ZipArchive() = default;

std::vector<std::string> ZipArchive::names() const { return keysOf(entries_); }

Bytes ZipArchive::read(const std::string& name, std::size_t mostBytes) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("the archive lacks {}", name);
  void* archive = cursor_->archive.get();
  const unz64_file_pos place(found->second.placeInDirectory, found->second.number);
  unz_file_info64 facts;
  const auto require = [&](bool holds) {
    if (!holds) fail("{} is damaged or encrypted in the archive", name);
  };
  require(unzGoToFilePos64(archive, &place) == UNZ_OK &&
          unzGetCurrentFileInfo64(archive, &facts, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK &&
          (facts.flag & 1) == 0 && unzOpenCurrentFile(archive) == UNZ_OK);
  const std::size_t size = facts.uncompressed_size;
  if (size > mostBytes) fail("{} is larger than {} MB", name, mostBytes >> 20);
  if (facts.compression_method == 0) {
    const std::size_t start = unzGetCurrentFileZStreamPos64(archive);
    require(start <= file_.size() && size <= file_.size() - start);
    return file_.slice(start, size);
  }
  // It grows as it comes, since the stated size may be untrue.
  constexpr std::size_t kBlock = 1 << 20;
  std::string bytes;
  while (bytes.size() < size) {
    const auto count = static_cast<int>(std::min(kBlock, size - bytes.size()));
    bytes.resize(bytes.size() + count);
    require(unzReadCurrentFile(archive, &*(bytes.end() - count), count) == count);
  }
  require(unzCloseCurrentFile(archive) == UNZ_OK);
  return bytes;
}

}  // namespace grapnel
