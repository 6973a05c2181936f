#include "core/tensorflow/files/checkpoint.h"

#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <bit>
#include <memory>
#include <numeric>

#include "core/files/input_file.h"
#include "core/files/messages.h"
#include "core/files/open_qfile.h"
#include "core/graph/weight_bytes.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/checksum.h"
#include "core/tensorflow/files/proto/checkpoint.pb.h"
#include "kernels/cpu/strided_copy.h"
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

// The key of one slice of a tensor. A length of -1 stands for the whole dimension.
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

constexpr int kMostShards = 99'999;

// The lengths as varints, a checksum of those, and then the characters.
std::vector<std::string> unpackStrings(std::string_view bytes, Dim count, Checksum& checksum) {
  if (count > std::ssize(bytes) || bytes.size() > INT_MAX)
    fail("its strings do not fit their data");
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::vector<std::uint32_t> lengths(count);
  for (std::uint32_t& length : lengths) {
    if (!stream.ReadVarint32(&length) || length > bytes.size())
      fail("its strings do not fit their data");
    checksum.add({reinterpret_cast<const char*>(&length), sizeof length});
  }
  checksum.add(bytes.substr(stream.CurrentPosition()));
  bool whole = stream.Skip(sizeof(std::uint32_t));
  std::vector<std::string> strings(count);
  for (Dim i = 0; whole && i < count; ++i)
    whole = stream.ReadString(&strings[i], static_cast<int>(lengths[i]));
  if (!whole) fail("its strings do not fit their data");
  return strings;
}

tf::BundleEntry parseEntry(const std::string& bytes) {
  silenceProtobuf();
  tf::BundleEntry entry;
  if (!entry.ParseFromString(bytes) || !isKnown(decodeShape(entry.shape()).elements()))
    fail("its entry in the index is damaged");
  return entry;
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

Checkpoint::Checkpoint(std::filesystem::path prefix) : prefix_(std::move(prefix)) {
  const std::string path = prefix_.string() + ".index";
  about("the checkpoint index " + path + " cannot be read", [&] {
    index_ = readCheckpointIndex(path);
    tf::BundleHeader header;
    if (!header.ParseFromString(index_[""]) || header.shards() < 1 || header.shards() > kMostShards)
      fail("its header is damaged");
    if (header.big_endian()) fail("it was written on a big-endian machine");
    shards_ = header.shards();
    index_.erase("");
  });
}

std::filesystem::path Checkpoint::shard(int number) const {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix_.string(), number, shards_);
}

std::vector<std::filesystem::path> Checkpoint::shards() const {
  std::vector<std::filesystem::path> paths(shards_);
  for (int number = 0; number < shards_; ++number) paths[number] = shard(number);
  return paths;
}

Constant Checkpoint::readStored(const tf::BundleEntry& entry) const {
  Constant tensor{static_cast<DType>(entry.dtype()), decodeShape(entry.shape())};
  QFile file;
  const std::string name = shard(entry.shard()).filename();
  about(name, [&] { openToRead(file, shard(entry.shard())); });
  if (entry.offset() < 0 || entry.size() < 0 || entry.size() > file.size() - entry.offset())
    fail("{} is truncated, or is only a pointer to the data", name);
  std::string bytes(entry.size(), 0);
  if (!file.seek(entry.offset()) || file.read(bytes.data(), entry.size()) != entry.size())
    fail("{}: {}", name, file.errorString().toStdString());

  Checksum checksum;
  if (tensor.dtype == DType::String) {
    tensor.strings = unpackStrings(bytes, tensor.shape.elements(), checksum);
  } else {
    if (multiply(tensor.shape.elements(), static_cast<Dim>(byteSize(tensor.dtype))) != entry.size())
      fail("its shape {} does not fit the {} bytes that it holds", toString(tensor.shape),
           entry.size());
    checksum.add(bytes);
    tensor.bytes = asWeights(std::move(bytes));
  }
  checksum.verify(entry.masked_crc32c());
  return tensor;
}

Constant Checkpoint::joinSlices(const std::string& key, const tf::BundleEntry& entry) const {
  Constant whole{static_cast<DType>(entry.dtype()), decodeShape(entry.shape())};
  const Dims& dims = whole.shape.dims();
  const auto size = static_cast<Dim>(byteSize(whole.dtype));
  if (size == 0) fail("sliced {} tensors cannot be read", toString(whole.dtype));
  std::map<Dims, Constant> parts;
  Dim covered = 0;
  for (const auto& slice : entry.slices()) {
    Dims starts;
    Dims lengths;
    for (const auto& extent : slice.extents()) {
      starts.push_back(extent.start());
      lengths.push_back(extent.has_length() ? extent.length() : -1);
    }
    const auto found = index_.find(sliceKey(key, starts, lengths));
    if (found == index_.end() || starts.size() != dims.size() || parts.contains(starts))
      fail("one of its slices is missing");
    const Constant& part = parts[starts] = readStored(parseEntry(found->second));
    bool fits = part.dtype == whole.dtype && part.shape.rank() == whole.shape.rank();
    for (int axis = 0; fits && axis < whole.shape.rank(); ++axis)
      fits = starts[axis] >= 0 && starts[axis] <= dims[axis] - part.shape[axis];
    if (!fits) fail("one of its slices lies outside its shape");
    covered += part.shape.elements();
  }
  if (covered != whole.shape.elements()) fail("its slices do not fill its shape");
  if (covered == 0) return whole;

  std::string bytes(covered * size, 0);
  const Dims strides = cpu::stridesOf(dims);
  for (const auto& [starts, part] : parts) {
    if (part.bytes.empty()) continue;
    const Dim first = std::inner_product(starts.begin(), starts.end(), strides.begin(), Dim{0});
    cpu::copyStrided(
        part.shape.dims(), size,
        {reinterpret_cast<const std::byte*>(part.bytes.data()), cpu::stridesOf(part.shape.dims())},
        {reinterpret_cast<std::byte*>(&bytes[first * size]), strides});
  }
  whole.bytes = asWeights(std::move(bytes));
  return whole;
}

ConstantPtr Checkpoint::read(const std::string& key) const {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  return about(fmt::format("{} in the checkpoint {}", key, prefix_.string()), [&]() -> ConstantPtr {
    const tf::BundleEntry entry = parseEntry(found->second);
    if (static_cast<DType>(entry.dtype()) == DType::Variant) return nullptr;
    return std::make_shared<const Constant>(entry.slices().empty() ? readStored(entry)
                                                                   : joinSlices(key, entry));
  });
}

std::map<std::string, std::string> Checkpoint::keysByVariable() const {
  const ConstantPtr stored = read("_CHECKPOINTABLE_OBJECT_GRAPH");
  tf::CheckpointObjects graph;
  std::map<std::string, std::string> keys;
  if (!stored || stored->strings.empty() || !graph.ParseFromString(stored->strings.front()))
    return keys;
  for (const auto& object : graph.objects()) {
    for (const auto& attribute : object.attributes()) {
      // Variables may share a name, which then tells nothing.
      const auto [known, isNew] = keys.emplace(attribute.variable_name(), attribute.key());
      if (!isNew) known->second.clear();
    }
  }
  return keys;
}

}  // namespace grapnel
