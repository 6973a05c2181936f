#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <bit>
#include <memory>

#include "core/files/input_file.h"
#include "core/tensorflow/files/checkpoint.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

void check(const leveldb::Status& status) {
  if (!status.ok()) fail("{}", status.ToString());
}

// LevelDB's own maps the file, and would crash if that were shortened meanwhile.
class FileInMemory : public leveldb::RandomAccessFile {
 public:
  explicit FileInMemory(std::string_view bytes) : bytes_(bytes) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
                       char*) const override {
    if (offset > bytes_.size() || count > bytes_.size() - offset)
      return leveldb::Status::Corruption("a block lies past the end");
    *result = {bytes_.data() + offset, count};
    return {};
  }

 private:
  std::string_view bytes_;
};

// The footer has no checksum, and LevelDB allocates whatever sizes it names.
void checkFooter(const leveldb::RandomAccessFile& file, std::uint64_t size) {
  constexpr std::size_t kFooterBytes = 48;
  constexpr int kOffsetsAndSizes = 4;
  if (size < kFooterBytes) fail("it is truncated");
  char scratch[kFooterBytes];
  leveldb::Slice footer;
  check(file.Read(size - kFooterBytes, kFooterBytes, &footer, scratch));
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const std::uint8_t*>(footer.data()), static_cast<int>(footer.size()));
  for (int i = 0; i < kOffsetsAndSizes; ++i)
    if (std::uint64_t number = 0; !stream.ReadVarint64(&number) || number > size)
      fail("it is truncated or damaged");
}

// Big-endian, after as many one bits as it has bytes, so that keys sort as their numbers do.
std::string orderedNumber(std::int64_t value) {
  const int length =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value < 0 ? ~value : value))) / 7 +
      1;
  std::string bytes(length, 0);
  for (int i = 0; i < length; ++i)
    bytes[length - 1 - i] = static_cast<char>(value >> std::min(8 * i, 63));
  for (int bit = 0; bit < length; ++bit)
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 0x80 >> bit % 8);
  return bytes;
}

}  // namespace

CheckpointIndex readCheckpointIndex(const std::filesystem::path& path) {
  leveldb::Options options;
  options.paranoid_checks = true;
  const std::string bytes = readFile(path);
  if (bytes.empty()) fail("it is empty");
  FileInMemory file(bytes);
  checkFooter(file, bytes.size());

  leveldb::Table* openedTable = nullptr;
  check(leveldb::Table::Open(options, &file, bytes.size(), &openedTable));
  const std::unique_ptr<leveldb::Table> table(openedTable);
  leveldb::ReadOptions reading;
  reading.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> entry(table->NewIterator(reading));
  CheckpointIndex index;
  for (entry->SeekToFirst(); entry->Valid(); entry->Next())
    index.emplace(entry->key().ToString(), entry->value().ToString());
  check(entry->status());
  return index;
}

std::string sliceKey(std::string_view name, const Dims& starts, const Dims& lengths) {
  std::string key(1, 0);
  for (const char letter : name) {
    key += letter;
    if (letter == '\0' || letter == '\xff') key += static_cast<char>(~letter);
  }
  key.append({0, 1});
  key += starts.empty() ? std::string(1, 0) : std::string{1, static_cast<char>(starts.size())};
  for (std::size_t axis = 0; axis < starts.size(); ++axis)
    key += orderedNumber(starts[axis]) + orderedNumber(lengths[axis]);
  return key;
}

}  // namespace grapnel
