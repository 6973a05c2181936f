#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/files/spliced_message.h"
#include "core/onnx/dialect.h"
#include "core/onnx/files/external_data.h"
#include "core/onnx/files/origins.h"
#include "core/onnx/files/records.h"
#include "kernels/error.h"

namespace grapnel::onnx {

namespace {

namespace fs = std::filesystem;

// Shape inference reads the values of some operands, and cannot read external data. Those are
// small, or else lists of integers, such as the sizes of a Split.
bool staysInModel(const Constant& value) {
  constexpr std::size_t kSmall = 1 << 10;
  constexpr std::size_t kLongestList = 1 << 20;
  const bool mayBeList = value.dtype == DType::Int64 || value.dtype == DType::Int32;
  return value.bytes.size() < (mayBeList ? kLongestList : kSmall);
}

// What a user must ship with the model, and what they may be able to delete.
void describeData(const Model& model, const fs::path& path, const fs::path& data,
                  std::vector<std::string>& notes) {
  if (!data.empty())
    notes.push_back(fmt::format("The weights are in {}, which must stay beside the model.",
                                data.filename().string()));
  std::vector<fs::path> older = filesIn(realPath(path).parent_path());
  std::erase_if(older, [&](const fs::path& file) {
    return file.extension() != ".data" || !mayHoldDataOf(file, path);
  });
  if (model.source && isSameFile(path, model.source->path))
    std::ranges::copy(sourceFilesOf(model).paths(), std::back_inserter(older));
  std::set<std::string> names;
  for (const fs::path& file : older)
    if (file.filename() != data.filename() && !isSameFile(file, path))
      names.insert(file.filename());
  if (names.empty()) return;
  notes.push_back(fmt::format(
      "The model does not read {}{}. Older weights are kept, since another model may read them.",
      *names.begin(), names.size() > 1 ? " and " + counted(names.size() - 1, "other file") : ""));
}

// The version of the file format that came with it. Engines of that time refuse any later one.
int irVersionOf(int opset) {
  constexpr std::pair<int, int> kFromOpset[] = {{28, 14}, {25, 13}, {24, 12}, {23, 11},
                                                {21, 10}, {19, 9},  {15, 8},  {12, 7}};
  for (const auto& [first, version] : kFromOpset)
    if (opset >= first) return version;
  return 6;
}

bool isInDefaultDomain(const auto& item) {
  return item.domain().empty() || item.domain() == "ai.onnx";
}

void declareOpset(int opset, pb::Model& message) {
  for (pb::Opset& imported : *message.mutable_opset_import()) {
    if (!isInDefaultDomain(imported) || imported.version() == opset) continue;
    imported.set_version(opset);
    message.set_ir_version(irVersionOf(opset));
  }
}

FileRecord freshRecord(const Model& model) {
  FileRecord record;
  record.shell.set_ir_version(irVersionOf(opsetOf(*model.dialect)));
  record.shell.set_producer_name("Grapnel");
  record.shell.add_opset_import()->set_version(opsetOf(*model.dialect));
  record.shell.mutable_graph()->set_name("main");
  return record;
}

void dropUncalledFunctions(const Model& model, const FileRecord& record, pb::Model& message) {
  std::set<int> needed;
  for (const int function : calledFunctions(model))
    if (const auto generic = record.templates.find(model.functions[function].name);
        generic != record.templates.end())
      needed.insert(generic->second);
  message.clear_functions();
  for (const int index : needed) *message.add_functions() = record.shell.functions(index);
}

// An engine's rewrites bring ops of its own domain, and those of the functions that it inlines.
void importMissingDomains(const Model& model, const FileRecord& record, pb::Model& message) {
  std::map<std::string, std::int64_t> versions;
  for (const pb::Function& function : record.shell.functions())
    for (const pb::Opset& opset : function.opset_import())
      versions.try_emplace(opset.domain(), opset.version());
  std::set<std::string> imported{""};
  for (const pb::Opset& opset : message.opset_import()) imported.insert(opset.domain());
  for (const Function& function : model.functions) {
    for (const Node* node : function.graph.nodes()) {
      const std::string& domain = node->op->domain;
      if (function.sealed || !node->isOperation() || !imported.insert(domain).second) continue;
      pb::Opset& opset = *message.add_opset_import();
      opset.set_domain(domain);
      opset.set_version(versions.try_emplace(domain, 1).first->second);
    }
  }
  if (std::ranges::none_of(message.opset_import(), isInDefaultDomain<pb::Opset>) &&
      std::ranges::any_of(message.graph().node(), isInDefaultDomain<pb::Node>))
    message.add_opset_import()->set_version(opsetOf(*model.dialect));
}

void checkFitsInMessage(std::size_t bytes, const fs::path& path) {
  if (bytes > INT_MAX)
    fail(
        "{}: even without its initializers, the result is over the 2 GB that a protocol buffer can "
        "hold",
        path.string());
}

}  // namespace

std::vector<std::string> writeModel(const Model& model, const fs::path& path) {
  const FileRecord fresh = freshRecord(model);
  const bool isOwn = model.source && model.source->format == &kFormat;
  const FileRecord& record = isOwn ? static_cast<const FileRecord&>(*model.source) : fresh;
  std::vector<std::string> notes;
  pb::Model message = record.shell;
  declareOpset(opsetOf(*model.dialect), message);
  const bool unchanged = isAsRead(model) && message.ir_version() == record.shell.ir_version();
  std::vector<PendingTensor> pending = encodeGraphs(model, record, unchanged, message);
  if (!unchanged) {
    dropUncalledFunctions(model, record, message);
    importMissingDomains(model, record, message);
  }
  if (model.omitsOrigins) stripOrigins(message);
  if (!unchanged && message.training_info_size() > 0) {
    message.clear_training_info();
    notes.emplace_back("The model's training graphs refer to it as it was, so they are left out.");
  }

  std::size_t total = message.ByteSizeLong();
  for (PendingTensor& tensor : pending) {
    if (isNumeric(tensor.value->dtype) &&
        tensor.value->storedElements() < tensor.value->shape.elements())
      tensor.value = Constant::of(tensor.value->dense());
    total += tensor.value->bytes.size() + sizeof(std::uint64_t);
  }
  DataWriter data;
  SplicedMessage spliced;
  const bool splits = (isOwn && sourceFilesOf(model).mapsAny()) || total > INT_MAX;
  for (const auto& [tensor, value, isInitializer] : pending) {
    if (isExternal(*tensor)) tensor->clear_data_location();
    tensor->clear_external_data();
    tensor->clear_raw_data();
    if (splits && isInitializer && !staysInModel(*value)) {
      data.add(*tensor, value->bytes.view());
    } else {
      tensor->set_raw_data(spliced.markerFor(value->bytes.view()));
    }
  }
  const std::vector<OutputFile> dataFiles = data.placeBeside(path);
  checkFitsInMessage(message.ByteSizeLong(), path);
  const std::string bytes = message.SerializeAsString();
  const OutputFile file{path, spliced.partsOf(bytes)};
  std::size_t size = 0;
  for (const std::string_view part : file.parts) size += part.size();
  checkFitsInMessage(size, path);
  writeWithCompanions(file, dataFiles, [&] { checkWeights(model); });
  describeData(model, path, dataFiles.empty() ? fs::path() : dataFiles[0].path, notes);
  return notes;
}

}  // namespace grapnel::onnx
