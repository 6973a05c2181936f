#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "core/history/history.h"
#include "core/progress.h"
#include "passes/driver/pipeline.h"

namespace grapnel {

// How a note starts that tells of a fault in the written file.
constexpr std::string_view kErrorNoteStart = "The result still has the error";

// Validates the model at `position`, and writes it. A defect that its file did not have fails it,
// with the node and the flag that would help. Gives what the user should know of the result.
std::vector<std::string> exportModel(const History& history, int position, const Pipeline& pipeline,
                                     const std::filesystem::path& path,
                                     const Progress& progress = {});

// Writes these nodes as a model of their own, with their weights. The other edges that enter
// become its inputs, and those that leave its outputs.
std::vector<std::string> exportSelection(const Model& model, int function,
                                         const std::set<NodeId>& nodes,
                                         const std::filesystem::path& path);

}  // namespace grapnel
