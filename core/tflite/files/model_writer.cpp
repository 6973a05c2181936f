#include <QtEndian>
#include <algorithm>

#include "core/files/output_file.h"
#include "core/files/source_files.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/records.h"
#include "core/tflite/ops/limits.h"
#include "kernels/error.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

// The archive at the end of a file, which began at `from`, for a file in which it begins at `to`.
std::string movedArchive(std::string_view tail, std::size_t from, std::size_t to) {
  constexpr std::size_t kEntrySize = 46;
  std::string moved(tail);
  const auto wide = [&](std::size_t at) { return qFromLittleEndian<quint32>(&moved[at]); };
  const auto narrow = [&](std::size_t at) { return qFromLittleEndian<quint16>(&moved[at]); };
  const auto shift = [&](std::size_t at) {
    const std::size_t place = wide(at) + to - from;
    if (place >= UINT32_MAX) fail("the files that are attached to the model would lie past 4 GB");
    qToLittleEndian(static_cast<quint32>(place), &moved[at]);
  };
  const std::size_t end = tail.rfind(kArchiveEnd);
  const std::size_t directory = end - wide(end + 12);
  // An archive that counts from its own start reads the same anywhere.
  if (directory > end || wide(end + 16) != from + directory) return moved;
  shift(end + 16);
  for (std::size_t entry = directory; entry + kEntrySize <= end;
       entry += kEntrySize + narrow(entry + 28) + narrow(entry + 30) + narrow(entry + 32))
    shift(entry + 42);
  return moved;
}

// The source's own tree, with what lay after it brought inside.
Record treeOf(const FileRecord& source) {
  Record root = source.decoded.root;
  for (std::int64_t index = 0; Record & buffer : root.editChildren(attr::buffers))
    if (const Bytes data = source.bufferAt(index++); buffer.integer(attr::offset) > 1)
      buffer = Record("Buffer").set(attr::data, data);
  for (Record& subgraph : root.editChildren(attr::subgraphs))
    for (Record& operation : subgraph.editChildren(attr::operators))
      if (operation.integer(attr::large_custom_options_offset) > 1)
        operation.set(attr::custom_options, source.customOptionsOf(operation))
            .set(attr::large_custom_options_offset, {})
            .set(attr::large_custom_options_size, {});
  return root;
}

bool needsWeightsOutside(const Record& root, const FileRecord* source) {
  constexpr double kMostInside = 2e9;
  double bytes = 0;
  for (const Record& buffer : root.children(attr::buffers))
    bytes += static_cast<double>(buffer.bytes(attr::data).size());
  return bytes > kMostInside ||
         (source && std::ranges::any_of(
                        source->decoded.root.children(attr::buffers),
                        [](const Record& buffer) { return buffer.integer(attr::offset) > 1; }));
}

std::size_t sizeOfParts(const std::vector<Bytes>& parts) {
  std::size_t size = 0;
  for (const Bytes& part : parts) size += part.size();
  return size;
}

std::vector<Bytes> withWeightsOutside(Record root) {
  std::vector<std::pair<Record*, Bytes>> weights;
  for (Record& buffer : root.editChildren(attr::buffers)) {
    if (buffer.bytes(attr::data).empty()) continue;
    const Bytes& data = weights.emplace_back(&buffer, buffer.bytes(attr::data)).second;
    buffer.set(attr::data, {})
        .set(attr::offset, std::int64_t{1})
        .set(attr::size, static_cast<std::int64_t>(data.size()));
  }
  // The real offsets take the same room.
  std::size_t end = sizeOfParts(encode(root));
  std::vector<Bytes> parts;
  for (const auto& [buffer, data] : weights) {
    end += parts.emplace_back(std::string(-end % kAlignment, 0)).size();
    buffer->set(attr::offset, static_cast<std::int64_t>(end));
    end += parts.emplace_back(data).size();
  }
  const std::vector<Bytes> tables = encode(root);
  parts.insert(parts.begin(), tables.begin(), tables.end());
  return parts;
}

std::vector<Bytes> partsOf(const Model& model, std::vector<std::string>& notes) {
  const FileRecord* source = fileRecordOf(model);
  if (source && !source->decoded.unknown.empty())
    fail("its source has {}, which is newer than Grapnel's schema and would be lost",
         source->decoded.unknown);
  const bool isUnchanged = source && isAsRead(model);
  if (const std::string why = model.dialect->whyNotRewritten(); !isUnchanged && !why.empty())
    fail("{}", why);
  if (const std::string left = whatIsNotConverted(model.graph()); !left.empty()) fail("{}", left);
  Record root = isUnchanged ? treeOf(*source) : encodeModel(model, notes);
  std::vector<Bytes> parts =
      needsWeightsOutside(root, source) ? withWeightsOutside(std::move(root)) : encode(root);
  if (!source || source->attachments.empty()) return parts;
  const std::size_t end = sizeOfParts(parts);
  parts.emplace_back(movedArchive(source->attachments.view(),
                                  source->file.size() - source->attachments.size(), end));
  return parts;
}

}  // namespace

std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path) {
  std::vector<std::string> notes;
  const std::vector<Bytes> parts =
      about(path.string() + ": not written", [&] { return partsOf(model, notes); });
  writeWithCompanions({path, transformed(parts, &Bytes::view)}, {}, [&] { checkWeights(model); });
  return notes;
}

}  // namespace grapnel::tflite
