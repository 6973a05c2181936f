#include <google/protobuf/io/zero_copy_stream_impl.h>

#include "core/analysis/model_inference.h"
#include "core/files/input_file.h"
#include "core/files/open_qfile.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/onnx/dialect.h"
#include "core/onnx/files/external_data.h"
#include "core/onnx/files/records.h"
#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

constexpr qint64 kHeadBytes = 4096;

void parse(const std::filesystem::path& path, pb::Model& message) {
  constexpr int kBlockBytes = 1 << 18;
  QFile file;
  openToRead(file, path);
  if (file.size() == 0) fail("the file is empty");
  refuseForeignFile(file.read(kHeadBytes).toStdString(), path);
  if (file.size() > INT_MAX)
    fail("the file is larger than the 2 GB that a protocol buffer can hold");
  file.seek(0);
  google::protobuf::io::FileInputStream stream(file.handle(), kBlockBytes);
  const bool whole = message.ParseFromZeroCopyStream(&stream);
  if (!message.has_graph()) fail("this is no ONNX model, or it is truncated");
  // The opsets come after the graph, so a file that is cut between the two still parses.
  if (!whole || (message.opset_import().empty() && message.ir_version() >= 3))
    fail("this ONNX model is truncated or damaged after {} nodes", message.graph().node_size());
}

bool isModelFile(const std::filesystem::path& path) {
  if (isFile(path) && endingOf(path) == ".onnx") return true;
  // ONNX opens with a version, as a SavedModel does, but a SavedModel's version is always 1.
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  const std::string head = headOf(path, 3);
  return head.size() == 3 && head[0] == '\x08' && head[1] >= 3 && head[1] <= 32 &&
         kNextTags.find(head[2]) != std::string_view::npos;
}

// Weights in external files stay on disk until they are needed.
Model readModel(const std::filesystem::path& path, const ModelChoice&) {
  auto record = std::make_shared<FileRecord>();
  record->path = std::filesystem::absolute(path);
  const auto files = std::make_shared<SourceFiles>();
  files->add(record->path);
  record->files = files;
  parse(path, record->shell);
  Model model = decodeModel(*record, *files);
  if (model.nextId == 0) fail("the graph is empty");
  inferModel(model);
  const pb::Model& shell = record->shell;
  record->metadata = {{"made by", shell.producer_name()},
                      {"in version", shell.producer_version()},
                      {"opset", std::to_string(opsetOf(*model.dialect))},
                      {"description", shell.doc_string()}};
  for (const pb::Entry& entry : shell.metadata_props())
    record->metadata.emplace_back(entry.key(), entry.value());
  record->original = model.functions;
  model.source = std::move(record);
  return model;
}

void checkOutputName(const Model& model, const std::filesystem::path& path) {
  if (endingOf(path) == ".tflite")
    fail("{}: the model is still ONNX, since the pass convert has not run on it. {}", path.string(),
         model.dialect->whyNotRewritten());
}

constexpr FileType kFileTypes[] = {{"ONNX", "ONNX model", ".onnx"}};

}  // namespace

constexpr Format kFormat{
    .name = "ONNX",
    .aModel = "an ONNX model",
    .fileTypes = kFileTypes,
    .engine = {"onnxruntime", "ONNX Runtime", "onnxruntime", /*profilesByNodeName=*/true},
    .recognizes = isModelFile,
    .read = readModel,
    .checkOutputName = checkOutputName,
    .writesAlongside = mayHoldDataOf,
    .dropsUncalledFunctions = true,
    .needsSourceToWrite = true};

}  // namespace grapnel::onnx
