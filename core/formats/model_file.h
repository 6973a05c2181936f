#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace grapnel {

enum class Container : std::uint8_t { GraphDef, MetaGraph, SavedModel };

std::string_view toString(Container container);

// Which part of a SavedModel to read. Empty fields choose the one for serving.
struct ModelChoice {
  std::vector<std::string> tags;
  std::string signature;

  bool operator==(const ModelChoice&) const = default;
};

// Reads a GraphDef, MetaGraphDef or SavedModel, binary or text, whatever its name, with its
// checkpoint, and infers its shapes. Fails with the file, the place and the cause.
Model readModel(const std::filesystem::path& path, const ModelChoice& choice = {});

// The kind of file that the model came from.
Container containerOf(const Model& model);
// The file that holds its graph; empty for a model that was built here.
std::filesystem::path fileOf(const Model& model);
// The tags of each graph in that file.
std::vector<std::vector<std::string>> tagSetsOf(const Model& model);

// The model as its file has it, before any assumption or step.
Model asRead(Model model);

// A GraphDef for .pb and .pbtxt, a MetaGraphDef for .meta, and with no extension a SavedModel
// folder.
Container containerFor(const std::filesystem::path& path);

// Writes it whole or not at all, and checks nothing: results go through `exportModel`. Gives a
// sentence for each part of the source that had to be left behind.
std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel
