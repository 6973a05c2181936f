#include <google/protobuf/text_format.h>

#include <algorithm>
#include <set>

#include "core/analysis/calls.h"
#include "core/analysis/weights.h"
#include "core/formats/graph_codec.h"
#include "core/formats/meta_graph.h"
#include "core/formats/model_file.h"
#include "core/formats/output_file.h"
#include "core/formats/saved_model_folder.h"
#include "core/formats/source.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

// The GraphDef version of TensorFlow 2.19, for models that were built here and not read.
constexpr int kProducer = 2129;

// The functions that `graph` needs, directly or not.
std::set<std::string> functionsNeeded(const Graph& graph, const Model& model,
                                      const tf::Library& library) {
  const CallGraph calls(model);
  std::map<std::string, int> indices;
  for (int i = 1; i < std::ssize(model.functions); ++i) indices.emplace(model.functions[i].name, i);
  std::map<std::string, std::string> gradients;
  for (const auto& gradient : library.gradient())
    gradients[gradient.function_name()] = gradient.gradient_func();

  std::set<std::string> needed;
  std::vector<const Graph*> open{&graph};
  const auto need = [&](std::string name) {
    for (; indices.contains(name) && needed.insert(name).second; name = gradients[name])
      open.push_back(&model.graph(indices[name]));
  };
  while (!open.empty()) {
    const Graph& caller = *open.back();
    open.pop_back();
    for (const Node* node : caller.nodes())
      for (const Call& call : calls.callsOf(*node)) need(model.functions[call.function].name);
  }
  return needed;
}

// Once calls are inlined or pruned, their functions are dead weight. TensorFlow 2's objects go
// too: `tf.saved_model.load` would run their functions, and not the rewritten graph.
void dropAbandonedFunctions(const Model& model, tf::MetaGraph& meta) {
  if (model.functions.size() == 1) return;
  tf::Library& library = *meta.mutable_graph_def()->mutable_library();
  const auto needed = functionsNeeded(model.graph(), model, library);
  if (needed == functionsNeeded(model.source->original.front().graph, model, library)) return;
  const auto keepOnly = [&](auto& field, auto nameOf) {
    field.erase(std::remove_if(field.begin(), field.end(),
                               [&](const auto& item) { return !needed.contains(nameOf(item)); }),
                field.end());
  };
  keepOnly(*library.mutable_function(), [](const auto& item) { return item.signature().name(); });
  keepOnly(*library.mutable_gradient(), [](const auto& item) { return item.function_name(); });
  keepOnly(*library.mutable_registered_gradients(),
           [](const auto& item) { return item.gradient_func(); });
  meta.clear_object_graph_def();
}

bool isUnchanged(const Model& model) {
  return std::ranges::equal(
      model.functions, model.source->original,
      [](const Function& a, const Function& b) { return a.graph.nodes() == b.graph.nodes(); });
}

std::string asBinary(const pb::Message& message) {
  if (message.ByteSizeLong() > INT_MAX)
    fail("the result is over the 2 GB that a protocol buffer can hold");
  return message.SerializeAsString();
}

std::string asText(pb::Message& message) {
  const std::size_t size = message.ByteSizeLong();
  if (size > INT_MAX) fail("the result is over the 2 GB that a protocol buffer can hold");
  message.DiscardUnknownFields();
  if (message.ByteSizeLong() != size)
    fail(
        "the model has fields from a newer TensorFlow, which text would lose: write a .pb instead");
  std::string text;
  pb::TextFormat::PrintToString(message, &text);
  return text;
}

FolderSources sourcesOf(const Model& model, const tf::MetaGraph& meta, bool otherGraphs) {
  if (!model.source) return {};
  const ModelSource& source = *model.source;
  FolderSources sources{.unchanged = isUnchanged(model)};
  if (source.container == Container::SavedModel) sources.folder = source.path.parent_path();
  const bool hasVariables = std::ranges::any_of(model.graph().nodes(),
                                                [](const Node* node) { return isVariable(*node); });
  if (!hasVariables && !meta.has_object_graph_def() && !otherGraphs && !sources.unchanged)
    return sources;

  std::error_code error;
  if (!source.checkpoint.empty()) {
    if (fs::last_write_time(source.checkpoint.string() + ".index", error) != source.checkpointTime)
      fail("the checkpoint {} has changed since it was read", source.checkpoint.string());
    sources.checkpoint = source.checkpoint;
  } else if (!sources.folder.empty() && fs::is_directory(sources.folder / "variables", error)) {
    sources.checkpoint = sources.folder / "variables" / "variables";
  } else if (hasVariables && sources.folder.empty()) {
    fail("a SavedModel needs the values of its variables, and this model has no checkpoint");
  }
  return sources;
}

// Returns the file's contents, or nothing once it has written a folder.
std::optional<std::string> serialize(const Model& model, const fs::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  const bool isFile = extension == ".pb" || extension == ".pbtxt" || extension == ".meta";
  if (std::error_code ignored; !isFile && !extension.empty() && !fs::is_directory(path, ignored))
    fail("the name must end in .pb, .pbtxt or .meta, or have no extension for a SavedModel folder");

  pb::ArenaOptions options;
  options.max_block_size = std::size_t{1} << 20;
  pb::Arena arena(options);
  auto& message = *pb::Arena::CreateMessage<tf::SavedModel>(&arena);
  if (model.source) {
    message = model.source->shell;
  } else {
    message.add_meta_graphs()->mutable_graph_def()->mutable_versions()->set_producer(kProducer);
  }
  tf::MetaGraph& meta = *message.mutable_meta_graphs(model.source ? model.source->metaGraph : 0);
  encodeGraph(model, *meta.mutable_graph_def());
  if (model.source) dropAbandonedFunctions(model, meta);
  if (extension == ".pb") return asBinary(meta.graph_def());
  if (extension == ".pbtxt") return asText(*meta.mutable_graph_def());
  if (model.source) updateReferences(model.source->original.front().graph, model, meta);
  if (isFile) return asBinary(meta);

  if (containerOf(model) != Container::SavedModel) {
    message.set_saved_model_schema_version(1);
    prepareForServing(model, meta);
  }
  writeSavedModelFolder(path, asBinary(message),
                        sourcesOf(model, meta, message.meta_graphs_size() > 1));
  return std::nullopt;
}

}  // namespace

void writeModel(const Model& model, const fs::path& path) {
  std::optional<std::string> contents;
  try {
    contents = serialize(model, path);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  if (contents) writeFile(path, {*contents});
}

}  // namespace grapnel
