#include "core/onnx/files/external_data.h"

#include <QString>
#include <set>

#include "core/files/paths.h"
#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

namespace fs = std::filesystem;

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

Bytes DataFiles::map(const std::string& location) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(model_.parent_path(), error);
  const fs::path named = (folder / location).lexically_normal();
  const fs::path path = fs::weakly_canonical(named, error);
  // Caches of downloads link both a model and its data into one other folder.
  if (!liesIn(named, folder) ||
      (!liesIn(path, folder) && !liesIn(path, fs::weakly_canonical(model_, error).parent_path())))
    fail("its external data {} lies outside the model's folder", location);
  if (!isFile(path)) fail("its external data {} is not beside the model", location);
  return about("its external data " + location + " cannot be read",
               [&] { return files_.map(path); });
}

Bytes DataFiles::bytesOf(const pb::Tensor& tensor) {
  const auto entry = std::ranges::find(tensor.external_data(), "location", &pb::Entry::key);
  if (entry == tensor.external_data().end()) fail("its external data has no location");
  const Bytes whole = map(entry->value());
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
  for (const auto& [key, value] : {std::pair{"location", std::string()},
                                   {"offset", std::to_string(size_)},
                                   {"length", std::to_string(bytes.size())}}) {
    pb::Entry& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  tensors_.push_back(&tensor);
  parts_.push_back(bytes);
  size_ += bytes.size();
}

std::vector<OutputFile> DataWriter::placeBeside(const fs::path& model) {
  if (tensors_.empty()) return {};
  std::set<fs::path> folders;
  for (const fs::path& name : namesOfOutput(model)) folders.insert(name.parent_path());
  // The format holds the name as UTF-8.
  const std::string stem = QString(realPath(model).filename().c_str()).toStdString();
  const auto isUsable = [](const OutputFile& file) {
    // ONNX's own loader refuses data behind a link of either kind.
    const bool isLink =
        isFile(file.path) && (fs::is_symlink(file.path) || fs::hard_link_count(file.path) > 1);
    return !isLink && file.replacesNothing();
  };
  for (int number = 1;; ++number) {
    const std::string name = stem + (number == 1 ? "" : fmt::format(".{}", number)) + ".data";
    auto files = transformed(
        folders, [&](const fs::path& folder) { return OutputFile{folder / name, parts_}; });
    if (!std::ranges::all_of(files, isUsable)) continue;
    for (pb::Tensor* tensor : tensors_) tensor->mutable_external_data(0)->set_value(name);
    return files;
  }
}

bool mayHoldDataOf(const fs::path& file, const fs::path& model) {
  const fs::path real = realPath(file);
  const bool isBeside = std::ranges::any_of(namesOfOutput(model), [&](const fs::path& name) {
    return name.parent_path() == real.parent_path();
  });
  return isBeside && real.extension() == ".data" &&
         real.filename().native().starts_with(realPath(model).filename().native() + ".");
}

}  // namespace grapnel::onnx
