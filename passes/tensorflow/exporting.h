#pragma once

#include "core/history/history.h"
#include "passes/driver/pipeline.h"

namespace grapnel {

// Fails where the file cannot hold the state that these outputs need, with a way out. Gives
// what the user should know otherwise.
std::vector<std::string> checkState(const History& history, int position, const Pipeline& pipeline,
                                    const std::vector<std::string>& outputs,
                                    const std::filesystem::path& path);

std::vector<std::string> notesOnPrivateOps(const Model& model);

}  // namespace grapnel
