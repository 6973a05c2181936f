#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace grapnel {

bool needsCheckpoint(const Model& model);

// Gives each variable of the main graph its value from the checkpoint at `prefix`, which may be
// empty, and says whether there was one. The model's notes say what is absent. Fails on a damaged
// checkpoint.
bool loadVariables(Model& model, const std::filesystem::path& prefix);

}  // namespace grapnel
