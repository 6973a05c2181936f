#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace grapnel {

enum class Container : std::uint8_t { GraphDef, MetaGraph, SavedModel };

extern const Format kTensorFlowFormat;

std::string_view toString(Container container);

// The kind of file that the model came from.
Container containerOf(const Model& model);
// Whether one was found for its variables and tables.
bool hasCheckpoint(const Model& model);
// The tags of each graph in that file.
std::vector<std::vector<std::string>> tagSetsOf(const Model& model);

// A GraphDef for .pb and .pbtxt, a MetaGraphDef for .meta, and with no extension a SavedModel
// folder.
Container containerFor(const std::filesystem::path& path);

std::vector<std::string> writeTensorFlow(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel
