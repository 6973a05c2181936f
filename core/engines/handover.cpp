#include "core/engines/handover.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "core/tensorflow/files/model_paths.h"
#include "core/tensorflow/files/records.h"

namespace grapnel {

namespace fs = std::filesystem;

namespace {

// Whether feeding the old node does what the new one does.
bool canStandIn(const Node& old, const Node& node, const Format& format) {
  const bool takesFeeds = old.is(Kind::Input) || format.feedsAnyTensor;
  return takesFeeds && (node.is(Kind::Input) || node.constant()) && old.outputs.size() == 1 &&
         old.name == node.name && old.output().dtype == node.output().dtype &&
         compatible(old.output().shape, node.output().shape);
}

// Empty where the model differs from its file in more than feeds can make up for.
std::optional<NamedFeeds> feedsThatMakeUpFor(const Model& model) {
  if (!model.source || model.functions.size() != model.source->original.size()) return std::nullopt;
  // Engines take names as text.
  if (!isUtf8(fileOf(model)) || !sourceFilesOf(model).areUnchanged()) return std::nullopt;
  NamedFeeds feeds;
  for (int function = 0; function < std::ssize(model.functions); ++function) {
    const Graph& original = model.source->original[function].graph;
    for (const Node* node : model.graph(function).nodes()) {
      const NodePtr& old = original.find(node->id);
      if (old ? sameDefinition(*old, *node) : node->is(Kind::Result)) continue;
      if (!old || function > 0 || !canStandIn(*old, *node, model.dialect->format()))
        return std::nullopt;
      if (node->constant()) feeds[original.nameOf({node->id, 0})] = node->constant()->dense();
    }
  }
  return feeds;
}

std::vector<std::string> tagsOf(const Model& model) {
  const auto sets = tagSetsOf(model);
  return sets.empty() ? std::vector<std::string>() : sets[recordOf(model)->metaGraph];
}

}  // namespace

Handover::Handover(const Model& model, bool exported, const fs::path& folder) {
  if (auto feeds = exported ? std::nullopt : feedsThatMakeUpFor(model)) {
    model_ = asRead(model);
    assumed_ = std::move(*feeds);
  } else {
    // The type of file that it came from has a place for all that it needs.
    const fs::path path = folder / fmt::format("model{}", fileTypeOf(model).extension);
    writeModel(model, path);
    model_ = readModel(path, {tagsOf(model)});
  }
  // A GraphDef is written without its checkpoint.
  const Model& holder = hasCheckpoint(model_) ? model_ : model;
  if (!hasCheckpoint(holder)) return;
  const fs::path& prefix = recordOf(holder)->checkpoint;
  checkpoint_ = folder / "checkpoint";
  for (const fs::path& file : checkpointFiles(prefix)) {
    sourceFilesOf(holder).checkUnchanged(file.native());
    fs::create_symlink(file, withPrefix(file, prefix, checkpoint_));
  }
}

Json Handover::describe() const {
  const auto isCustom = model_.dialect->format().isCustom;
  const bool hasCustomOps =
      isCustom && std::ranges::any_of(model_.graph().nodes(), [&](const Node* node) {
        return node->isOperation() && isCustom(*node);
      });
  return {{"path", fileOf(model_)},
          {"container", fileTypeOf(model_).name},
          {"tags", tagsOf(model_)},
          {"checkpoint", checkpoint_},
          {"has_custom_ops", hasCustomOps}};
}

std::string Handover::nameInEngine(Port tensor) const {
  const Node& node = model_.graph()[tensor.node];
  if (const auto numberOf = model_.dialect->format().engine.numberOf)
    return std::to_string(numberOf(node, tensor.index));
  return model_.graph().nameOf(node.isFeedPoint() ? node.inputs[0] : tensor);
}

}  // namespace grapnel
