#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace grapnel::onnx {

extern const Format kFormat;

// With external data, where the source had some or the model passes 2 GB: in PATH.data, or in
// PATH.2.data and so on where other data has that name.
std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path);
// Whether the file has such a name.
bool mayHoldDataOf(const std::filesystem::path& file, const std::filesystem::path& model);

}  // namespace grapnel::onnx
