#pragma once

#include <map>

#include "core/files/mapped_file.h"
#include "core/graph/constant.h"
#include "core/graph/model.h"
#include "kernels/file_stamp.h"

namespace grapnel {

// The files that a model was read from, as they were then. Their paths are absolute.
class SourceFiles {
 public:
  // Before it is read.
  void add(const std::filesystem::path& path);
  // Adds a file of weights that stay on disk. Fails with the cause alone.
  Bytes map(const std::filesystem::path& path);

  std::vector<std::filesystem::path> paths() const;
  bool mapsAny() const { return !mapped_.empty(); }
  // Whether reading them again would give the same.
  bool areUnchanged() const;
  // Fails where that is not so for a file whose path begins with `start`.
  void checkUnchanged(std::string_view start = "") const;
  // A mapped file that has been written to. One that was only replaced keeps its bytes.
  std::optional<std::filesystem::path> damagedMapping() const;

 private:
  std::map<std::filesystem::path, FileStamp> stamps_;
  std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> mapped_;
};

// None for a model that was built here.
const SourceFiles& sourceFilesOf(const Model& model);

// Fails where the model's weights are no longer those that it was opened with. It is asked after
// work on them, and before the result is written or shown.
void checkWeights(const Model& model);

// Whether its graphs have just the nodes that were read.
bool isAsRead(const Model& model);

}  // namespace grapnel
