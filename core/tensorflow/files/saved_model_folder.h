#pragma once

#include <filesystem>
#include <string_view>

#include "core/files/source_files.h"

namespace grapnel {

struct FolderSources {
  // As they were read. What has changed since is not copied.
  SourceFiles files;
  // The SavedModel whose assets and other files go along; empty for none.
  std::filesystem::path folder;
  // The checkpoint that goes along; empty for none.
  std::filesystem::path checkpoint;
  // Whether the graph is as it was read, so that the files which describe it still hold.
  bool unchanged = false;
  // Whether the objects that Keras' metadata describes are still there.
  bool keepsObjects = false;
};

// Builds the folder beside `folder`, and then swaps it in. Of a SavedModel that was there, the
// files that are no part of the format stay. Any other folder with contents is refused.
void writeSavedModelFolder(const std::filesystem::path& folder, std::string_view message,
                           const FolderSources& sources);

// Writes a .meta file, with a copy of the checkpoint beside it if there is one. It never
// replaces another checkpoint.
void writeMetaGraph(const std::filesystem::path& file, std::string_view message,
                    const FolderSources& sources);

}  // namespace grapnel
