#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "core/graph/model.h"

namespace grapnel {

enum class Container : std::uint8_t { GraphDef, MetaGraph, SavedModel };

std::string_view toString(Container container);

// Reads a GraphDef, MetaGraphDef or SavedModel, binary or text, whatever its name, and infers its
// shapes. Fails with the file, the place and the cause.
Model readModel(const std::filesystem::path& path);

// The kind of file that the model came from.
Container containerOf(const Model& model);

// Writes a GraphDef (.pb, .pbtxt) or a MetaGraphDef (.meta), whole or not at all.
void writeModel(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel
