#pragma once

#include <filesystem>

#include "core/tensorflow/files/files.h"

namespace grapnel {

// The file with the graph, for a path that names it, its folder, or a part of its checkpoint.
std::filesystem::path modelFileAt(const std::filesystem::path& path);
// Where the checkpoint of that file would be, without .index; empty if none lies beside a bare
// graph.
std::filesystem::path checkpointPrefix(const std::filesystem::path& file, Container container);
bool isPartOfCheckpoint(const std::filesystem::path& file, const std::filesystem::path& prefix);
// Those that are there. The index comes last.
std::vector<std::filesystem::path> checkpointFiles(const std::filesystem::path& prefix);
// The name that a file of the checkpoint at `from` has in a copy at `to`.
std::filesystem::path withPrefix(const std::filesystem::path& file,
                                 const std::filesystem::path& from,
                                 const std::filesystem::path& to);

// What a SavedModel's folder may hold beside its graph and its variables.
constexpr std::string_view kAssetFolders[] = {"assets", "assets.extra"};
constexpr std::string_view kGraphDescriptions[] = {"fingerprint.pb", "debug"};
constexpr std::string_view kKerasMetadata = "keras_metadata.pb";

bool isSavedModelFolder(const std::filesystem::path& folder);
// Whether the path lies in the folder, under a name that the format gives a meaning.
bool isPartOfSavedModel(const std::filesystem::path& path, const std::filesystem::path& folder);
bool isNameInSavedModel(std::string_view name);

}  // namespace grapnel
