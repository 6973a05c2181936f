#include "core/tensorflow/files/checkpoint.h"

#include <google/protobuf/io/coded_stream.h>

#include <numeric>

#include "core/files/messages.h"
#include "core/files/open_qfile.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/checksum.h"
#include "core/tensorflow/files/proto/checkpoint.pb.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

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
    tensor.bytes = std::move(bytes);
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
  whole.bytes = std::move(bytes);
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
