#pragma once

#include <filesystem>

#include "core/tensorflow/files/files.h"

namespace grapnel {

// The file with the graph, for a path that names it, its folder, or a part of its checkpoint.
std::filesystem::path modelFileAt(const std::filesystem::path& path);
// Where the checkpoint of that file would be, without .index; empty if none lies beside a bare
// graph.
std::filesystem::path checkpointPrefix(const std::filesystem::path& file, Container container);
bool isSavedModelFolder(const std::filesystem::path& folder);

}  // namespace grapnel
