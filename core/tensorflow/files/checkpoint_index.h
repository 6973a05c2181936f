#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/graph/shape.h"

namespace grapnel {

using CheckpointIndex = std::map<std::string, std::string, std::less<>>;

// The keys and values of a `.index` file, which is a LevelDB table. Fails on a damaged one.
CheckpointIndex readCheckpointIndex(const std::filesystem::path& path);

// The key of one slice of a tensor. A length of -1 stands for the whole dimension.
std::string sliceKey(std::string_view name, const Dims& starts, const Dims& lengths);

}  // namespace grapnel
