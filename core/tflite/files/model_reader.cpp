#include <QFile>
#include <QFileInfo>

#include "core/analysis/model_inference.h"
#include "core/files/foreign.h"
#include "core/graph/dialect.h"
#include "core/tflite/files/attachments.h"
#include "core/tflite/files/files.h"
#include "core/tflite/files/graph_reader.h"
#include "kernels/error.h"

namespace grapnel::tflite {

namespace {

constexpr std::size_t kHeadBytes = 8;

bool hasIdentifier(std::string_view head) {
  return head.size() >= kHeadBytes && head.substr(4, 4) == "TFL3";
}

// A copy, since a converter may write the file anew while it is open here.
Bytes contentsOf(const std::filesystem::path& path) {
  QFile file(path);
  if (!file.open(QFile::ReadOnly)) fail("{}", file.errorString().toStdString());
  const auto bytes = std::make_shared<const QByteArray>(file.readAll());
  return {{bytes->constData(), static_cast<std::size_t>(bytes->size())}, bytes};
}

// An offset of 1 is a converter's placeholder.
Bytes bytesOf(const Bytes& file, const Bytes& inside, std::int64_t offset, std::int64_t size) {
  if (offset == 0 || offset == 1) return inside;
  if (offset < 0 || size < 0 || std::cmp_greater(offset, file.size()) ||
      std::cmp_greater(size, file.size() - offset))
    fail("this TFLite model is truncated: it has {} bytes, and {} more are to lie at {}",
         file.size(), size, offset);
  return file.slice(offset, size);
}

std::size_t extentOf(const FileRecord& record) {
  std::size_t extent = record.decoded.extent;
  const auto reach = [&](const Bytes& bytes) {
    if (!bytes.empty())
      extent = std::max(extent,
                        static_cast<std::size_t>(bytes.data() - record.file.data()) + bytes.size());
  };
  const Record& root = record.decoded.root;
  for (std::int64_t index = 0; index < std::ssize(root.children("buffers")); ++index)
    reach(record.bufferAt(index));
  for (const Record& subgraph : root.children("subgraphs"))
    for (const Record& operation : subgraph.children("operators"))
      reach(record.customOptionsOf(operation));
  return extent;
}

}  // namespace

Bytes FileRecord::bufferAt(std::int64_t index) const {
  const std::vector<Record>& buffers = decoded.root.children("buffers");
  if (index == 0 && buffers.empty()) return {};
  if (index < 0 || index >= std::ssize(buffers))
    fail("it refers to buffer {}, and has {}", index, buffers.size());
  const Record& buffer = buffers[index];
  return bytesOf(file, buffer.bytes("data"), buffer.integer("offset"), buffer.integer("size"));
}

Bytes FileRecord::customOptionsOf(const Record& operation) const {
  return bytesOf(file, operation.bytes("custom_options"),
                 operation.integer("large_custom_options_offset"),
                 operation.integer("large_custom_options_size"));
}

bool isModelFile(const std::filesystem::path& path) {
  QFile file(path);
  if (!QFileInfo(file).isFile()) return false;
  return QFileInfo(file).suffix().toLower() == "tflite" ||
         (file.open(QFile::ReadOnly) && hasIdentifier(file.read(kHeadBytes).toStdString()));
}

Model readModel(const std::filesystem::path& path) {
  constexpr std::size_t kForeignHead = 4096;
  auto record = std::make_shared<FileRecord>();
  record->path = std::filesystem::absolute(path);
  const Bytes& file = record->file = contentsOf(path);
  if (file.empty()) fail("the file is empty");
  if (!hasIdentifier(file.view())) {
    refuseForeignFile(file.view().substr(0, kForeignHead), path);
    fail("this is no TFLite model, or it is truncated");
  }
  record->decoded = decode(file);
  if (const Bytes tail = file.slice(extentOf(*record), file.size()); isArchive(tail.view()))
    record->attachments = tail;
  Model model = decodeModel(*record);
  if (model.graph().size() == 0) fail("the graph is empty");
  if (!record->decoded.unknown.empty())
    model.notes.push_back(fmt::format(
        "The file has {}, which is newer than Grapnel's schema, so it cannot be written back.",
        record->decoded.unknown));
  inferModel(model);
  record->original = model.functions;
  model.source = std::move(record);
  return model;
}

}  // namespace grapnel::tflite
