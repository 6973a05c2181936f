#include "core/onnx/files/external_data.h"

#include <QFile>

#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

namespace fs = std::filesystem;

bool liesIn(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::optional<std::size_t> numberIn(const pb::Tensor& tensor, std::string_view key) {
  for (const pb::Entry& entry : tensor.external_data()) {
    if (entry.key() != key) continue;
    bool isNumber = false;
    const std::size_t number = QByteArray::fromStdString(entry.value()).toULongLong(&isNumber);
    if (!isNumber) fail("its {} in the external data is {}", key, entry.value());
    return number;
  }
  return std::nullopt;
}

}  // namespace

const Bytes& DataFiles::map(const std::string& location) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(model_.parent_path(), error);
  const fs::path named = (folder / location).lexically_normal();
  const fs::path path = fs::weakly_canonical(named, error);
  // Caches of downloads link both a model and its data into one other folder.
  if (!liesIn(named, folder) ||
      (!liesIn(path, folder) && !liesIn(path, fs::weakly_canonical(model_, error).parent_path())))
    fail("its external data {} lies outside the model's folder", location);
  if (const auto known = mapped_.find(path); known != mapped_.end()) return known->second;
  const auto file = std::make_shared<QFile>(path);
  if (!fs::is_regular_file(path, error))
    fail("its external data {} is not beside the model", location);
  const bool opened = file->open(QFile::ReadOnly);
  const auto size = static_cast<std::size_t>(file->size());
  const auto* bytes =
      opened && size > 0 ? reinterpret_cast<const char*>(file->map(0, file->size())) : "";
  if (!opened || !bytes)
    fail("its external data {} cannot be read: {}", location, file->errorString().toStdString());
  // The mapping outlasts that, and a model may have a file for each of thousands of weights.
  file->close();
  return mapped_[path] = {{bytes, size}, file};
}

Bytes DataFiles::bytesOf(const pb::Tensor& tensor) {
  const auto entry = std::ranges::find(tensor.external_data(), "location", &pb::Entry::key);
  if (entry == tensor.external_data().end()) fail("its external data has no location");
  const Bytes& whole = map(entry->value());
  const std::size_t offset = numberIn(tensor, "offset").value_or(0);
  const std::size_t length =
      numberIn(tensor, "length").value_or(whole.size() - std::min(offset, whole.size()));
  if (offset > whole.size() || length > whole.size() - offset)
    fail("its external data {} is truncated: it has {} bytes, and the weight lies at {} to {}",
         entry->value(), whole.size(), offset, offset + length);
  return whole.slice(offset, length);
}

void DataWriter::add(pb::Tensor& tensor, std::string_view bytes) {
  // Engines map large weights, which takes whole pages.
  static constexpr std::array<char, 4096> kZeros{};
  const std::size_t alignment = bytes.size() > 256 * kZeros.size() ? kZeros.size() : 64;
  parts_.emplace_back(kZeros.data(), -size_ % alignment);
  size_ += parts_.back().size();
  tensor.clear_external_data();
  tensor.set_data_location(1);
  for (const auto& [key, value] : {std::pair{"location", location_},
                                   {"offset", std::to_string(size_)},
                                   {"length", std::to_string(bytes.size())}}) {
    pb::Entry& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  parts_.push_back(bytes);
  size_ += bytes.size();
}

}  // namespace grapnel::onnx
