#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/graph/model.h"

namespace grapnel::tflite {

extern const Format kFormat;

// Weights go after the FlatBuffer where the source had them there, or the model passes 2 GB.
std::vector<std::string> writeModel(const Model& model, const std::filesystem::path& path);

}  // namespace grapnel::tflite
