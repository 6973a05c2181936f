#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/analysis/model_inference.h"
#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/tensorflow/files/container.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/meta_graph.h"
#include "core/tensorflow/files/model_paths.h"
#include "core/tensorflow/files/origins.h"
#include "core/tensorflow/files/records.h"
#include "core/tensorflow/files/variables.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

int chooseMetaGraph(const tf::SavedModel& message, const std::vector<std::string>& tags) {
  const std::set<std::string> wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(tags.begin(), tags.end());
  std::vector<std::string> offered;
  int serving = -1;
  for (int i = 0; i < message.meta_graphs_size(); ++i) {
    const auto& own = message.meta_graphs(i).meta_info_def().tags();
    if (std::set(own.begin(), own.end()) == wanted) return i;
    if (serving < 0 && std::ranges::count(own, "serve") > 0) serving = i;
    offered.push_back(fmt::format("[{}]", fmt::join(own, ",")));
  }
  if (!tags.empty())
    fail("no graph has the tags [{}]; the file has {}", fmt::join(tags, ","),
         fmt::join(offered, ", "));
  return std::max(serving, 0);
}

// All that a copy of the SavedModel takes along.
void addFolder(const fs::path& folder, SourceFiles& files) {
  for (const fs::path& file : filesIn(folder / "variables")) files.add(file);
  std::error_code absent;
  for (const std::string_view name : kAssetFolders)
    for (const auto& entry : fs::recursive_directory_iterator(
             folder / name, fs::directory_options::skip_permission_denied, absent))
      if (isFile(entry)) files.add(entry);
}

void readCheckpoint(const ModelChoice& choice, FileRecord& source, SourceFiles& files,
                    Model& model) {
  const bool isBare = source.container == Container::GraphDef;
  const fs::path prefix = checkpointPrefix(source.path, source.container);
  if (isBare && !prefix.empty() && !choice.borrowsCheckpoint)
    return model.notes.push_back(
        fmt::format("{} holds no values for its variables. The checkpoint {} only lies beside it.",
                    source.path.filename().string(), prefix.filename().string()));
  for (const fs::path& file : checkpointFiles(prefix)) files.add(file);
  if (!loadVariables(model, prefix)) return;
  source.checkpoint = prefix;
  if (isBare)
    model.notes.push_back(
        fmt::format("The variables come from the checkpoint {}, beside the graph.",
                    prefix.filename().string()));
}

// A GraphDef, MetaGraphDef or SavedModel, binary or text, whatever its name, with its checkpoint.
Model readTensorFlow(const fs::path& path, const ModelChoice& choice) {
  auto source = std::make_shared<FileRecord>();
  source->path = fs::absolute(modelFileAt(path));
  const auto files = std::make_shared<SourceFiles>();
  source->files = files;
  // A training run keeps appending to its event file.
  if (source->path.filename().native().find(".tfevents.") == std::string::npos)
    files->add(source->path);
  google::protobuf::ArenaOptions options;
  options.max_block_size = std::size_t{1} << 20;
  Model model;
  {
    google::protobuf::Arena arena(options);
    auto& message = *tf::SavedModel::default_instance().New(&arena);
    NodeRun run;
    source->container = parseContainer(source->path, message, run);
    source->metaGraph = chooseMetaGraph(message, choice.tags);
    tf::MetaGraph& meta = *message.mutable_meta_graphs(source->metaGraph);
    model = decodeGraph(run, *meta.mutable_graph_def());
    model.dialect = &tensorflowDialect();
    if (model.nextId == 0) fail("the graph is empty");
    if (source->container != Container::GraphDef || !choice.signature.empty())
      readReferences(meta, choice.signature, model);
    readLoading(meta, model);
    source->metadata = {{"TensorFlow", meta.meta_info_def().tensorflow_version()}};
    source->shell = message;
  }
  readOrigins(*source, model);
  // Before anything follows edges, since it refuses a cycle.
  inferModel(model);
  addFeedPoints(source->shell.meta_graphs(source->metaGraph), model);
  if (source->container == Container::SavedModel) addFolder(source->path.parent_path(), *files);
  if (needsCheckpoint(model)) readCheckpoint(choice, *source, *files, model);
  if (!source->checkpoint.empty() || !model.signatures.empty()) {
    inferModel(model);
    if (runInitializers(model)) inferModel(model);
  }
  source->original = model.functions;
  model.source = std::move(source);
  return model;
}

constexpr FileType kFileTypes[] = {{"GraphDef", "GraphDef", ".pb"},
                                   {"GraphDef", "GraphDef as text", ".pbtxt"},
                                   {"MetaGraphDef", "MetaGraphDef", ".meta"},
                                   {"SavedModel", "SavedModel folder", ""}};

const FileType& fileTypeFor(Container container) {
  if (container == Container::GraphDef) return kFileTypes[0];
  return kFileTypes[container == Container::MetaGraph ? 2 : 3];
}

void checkOutputName(const Model&, const fs::path& path) {
  static constexpr char kAdvice[] =
      "{}: Grapnel does not convert a TensorFlow model to {}. Write a .pb, and give that to {}";
  if (endingOf(path) == ".onnx") fail(kAdvice, path.string(), "ONNX", "tf2onnx");
  if (endingOf(path) == ".tflite") fail(kAdvice, path.string(), "TFLite", "TensorFlow's converter");
  containerFor(path);
}

bool writesAlongside(const fs::path& file, const fs::path& output) {
  if (containerFor(output) == Container::SavedModel) return isPartOfSavedModel(file, output);
  return containerFor(output) == Container::MetaGraph &&
         std::ranges::any_of(namesOfOutput(output), [&](fs::path name) {
           return isPartOfCheckpoint(realPath(file), name.replace_extension());
         });
}

}  // namespace

Container containerOf(const Model& model) {
  return recordOf(model) ? recordOf(model)->container : Container::GraphDef;
}

bool hasCheckpoint(const Model& model) {
  return recordOf(model) && !recordOf(model)->checkpoint.empty();
}

std::vector<std::vector<std::string>> tagSetsOf(const Model& model) {
  std::vector<std::vector<std::string>> sets;
  if (containerOf(model) != Container::SavedModel) return sets;
  for (const tf::MetaGraph& meta : recordOf(model)->shell.meta_graphs())
    sets.emplace_back(meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end());
  return sets;
}

constexpr Format kTensorFlowFormat{
    .name = "TensorFlow",
    .aModel = "a TensorFlow model",
    .fileTypes = kFileTypes,
    .engine = {"tensorflow", "TensorFlow", "tensorflow"},
    // Its files have no mark of their own.
    .recognizes = [](const fs::path&) { return true; },
    .read = readTensorFlow,
    .fileTypeOf = [](const Model& model) -> auto& { return fileTypeFor(containerOf(model)); },
    .checkOutputName = checkOutputName,
    .writesAlongside = writesAlongside,
    .feedsAnyTensor = true,
    .hasFunctionLibrary = true};

std::string_view toString(Container container) { return fileTypeFor(container).name; }

}  // namespace grapnel
