#include "core/analysis/model_inference.h"
#include "core/files/input_file.h"
#include "core/files/mapped_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/graph/weight_bytes.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/records.h"
#include "kernels/error.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

constexpr std::size_t kHeadBytes = 8;

bool hasIdentifier(std::string_view head) {
  return head.size() >= kHeadBytes && head.substr(4, 4) == "TFL3";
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
  for (std::int64_t index = 0; index < std::ssize(root.children(attr::buffers)); ++index)
    reach(record.bufferAt(index));
  for (const Record& subgraph : root.children(attr::subgraphs))
    for (const Record& operation : subgraph.children(attr::operators))
      reach(record.customOptionsOf(operation));
  return extent;
}

bool isArchive(std::string_view tail) {
  constexpr std::size_t kEndSize = 22;
  const std::size_t end = tail.rfind(kArchiveEnd);
  return end != std::string_view::npos && tail.size() - end >= kEndSize;
}

bool isModelFile(const std::filesystem::path& path) {
  return (isFile(path) && endingOf(path) == ".tflite") || hasIdentifier(headOf(path, kHeadBytes));
}

Model readModel(const std::filesystem::path& path, const ModelChoice&) {
  constexpr std::size_t kForeignHead = 4096;
  auto record = std::make_shared<FileRecord>();
  record->path = std::filesystem::absolute(path);
  const auto files = std::make_shared<SourceFiles>();
  files->add(record->path);
  record->files = files;
  // A copy, since a converter may write the file anew while it is open here.
  const Bytes& file = record->file = copyAsWeights(MappedFile(path).bytes());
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
  const Record& root = record->decoded.root;
  record->metadata = {{"description", root.text(attr::description)}};
  for (const Record& entry : root.children(attr::metadata)) {
    // Texts are padded with zeros.
    std::string value(record->bufferAt(entry.integer(attr::buffer)).view());
    value.erase(value.find_last_not_of('\0') + 1);
    record->metadata.emplace_back(entry.text(attr::name), std::move(value));
  }
  record->original = model.functions;
  model.source = std::move(record);
  return model;
}

int numberInFile(const Node& node, int output) { return recordOf(node)->tensors.at(output).index; }

constexpr FileType kFileTypes[] = {{"TFLite", "TFLite model", ".tflite"}};

}  // namespace

Bytes FileRecord::bufferAt(std::int64_t index) const {
  const std::vector<Record>& buffers = decoded.root.children(attr::buffers);
  if (index == 0 && buffers.empty()) return {};
  if (index < 0 || index >= std::ssize(buffers))
    fail("it refers to buffer {}, and has {}", index, buffers.size());
  const Record& buffer = buffers[index];
  return bytesOf(file, buffer.bytes(attr::data), buffer.integer(attr::offset),
                 buffer.integer(attr::size));
}

Bytes FileRecord::customOptionsOf(const Record& operation) const {
  return bytesOf(file, operation.bytes(attr::custom_options),
                 operation.integer(attr::large_custom_options_offset),
                 operation.integer(attr::large_custom_options_size));
}

constexpr Format kFormat{
    .name = "TFLite",
    .aModel = "a TFLite model",
    .fileTypes = kFileTypes,
    .engine = {.name = "litert",
               .title = "LiteRT",
               .package = "ai-edge-litert",
               .numberOf = numberInFile},
    .recognizes = isModelFile,
    .read = readModel,
    .isCustom = [](const Node& node) { return isTfLite(node) && isCustom(*node.op); },
    .typesAreBuiltIn = true,
    .isKeptSmall = true};

}  // namespace grapnel::tflite
