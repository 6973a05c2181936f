#pragma once

#include <filesystem>

#include "core/analysis/state.h"
#include "core/graph/model.h"

namespace grapnel {

// Whether it has variables, or other state that a saver restores.
bool needsCheckpoint(const Model& model);
// The state that a checkpoint restores, such as variables and mutable tables: by the saver that the
// file names, or else by any.
Storages savedState(const Model& model);

// Gives each variable of the main graph its value from the checkpoint at `prefix`, which may be
// empty, and says whether there was one. The model's notes say what is absent. Fails on a damaged
// checkpoint.
bool loadVariables(Model& model, const std::filesystem::path& prefix);

// Gives the variables that the model's initializers write the values that they leave, or none
// where that depends on chance, on order or on a file. Says whether there were any.
bool runInitializers(Model& model);

}  // namespace grapnel
