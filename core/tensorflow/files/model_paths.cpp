#include "core/tensorflow/files/model_paths.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/files/input_file.h"
#include "core/files/paths.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

fs::path savedModelIn(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"})
    if (isFile(folder / name)) return folder / name;
  return {};
}

// Empty if no file matches. Longer names come later, so that step 1000 follows step 900.
fs::path lastIn(const fs::path& folder, const std::string& pattern) {
  std::vector<fs::path> files = filesIn(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return fnmatch(pattern.c_str(), file.filename().c_str(), FNM_PERIOD) != 0;
  });
  const auto order = [](const fs::path& file) { return std::pair(file.native().size(), file); };
  return files.empty() ? fs::path() : std::ranges::max(files, {}, order);
}

// The one that TensorFlow's file `checkpoint` names, or else the one with the highest step.
fs::path latestIn(const fs::path& folder, const std::string& extension) {
  constexpr std::string_view kField = "model_checkpoint_path: \"";
  const std::string state = headOf(folder / "checkpoint", 4096);
  if (state.starts_with(kField)) {
    const std::string stored =
        state.substr(kField.size(), state.find('"', kField.size()) - kField.size());
    fs::path named = folder / (stored.substr(stored.find_last_of("/\\") + 1) + extension);
    if (isFile(named)) return named;
  }
  return lastIn(folder, "*" + extension);
}

// What a training run leaves when it saves no .meta file.
fs::path bareGraphIn(const fs::path& folder) {
  for (const char* pattern : {"graph.pbtxt", "graph.pb", "*.tfevents.*"})
    if (fs::path file = lastIn(folder, pattern); !file.empty()) return file;
  return {};
}

fs::path modelIn(const fs::path& folder) {
  for (const fs::path& file :
       {savedModelIn(folder), latestIn(folder, ".meta"), bareGraphIn(folder)})
    if (!file.empty()) return file;
  fail("the folder holds no saved_model.pb, .meta file, graph.pbtxt or event file");
}

}  // namespace

fs::path modelFileAt(const fs::path& path) {
  if (isFolder(path)) return modelIn(path);
  const std::string extension = path.extension();
  const bool inCheckpoint = extension == ".index" || extension.starts_with(".data-");
  fs::path meta = (inCheckpoint ? fs::path(path).replace_extension() : path).string() + ".meta";
  if ((inCheckpoint || !isTaken(path)) && isFile(meta)) return meta;
  if (!inCheckpoint) return path;
  if (const fs::path above = fs::absolute(path).parent_path().parent_path();
      path.stem() == "variables" && isSavedModelFolder(above))
    return savedModelIn(above);
  fail(
      "this is a part of a checkpoint, which holds weights and no graph. Open its .meta file, its "
      "graph.pbtxt or its SavedModel");
}

fs::path checkpointPrefix(const fs::path& file, Container container) {
  if (container == Container::SavedModel) return file.parent_path() / "variables" / "variables";
  fs::path namesake = fs::path(file).replace_extension();
  if (container == Container::MetaGraph || isFile(namesake.string() + ".index")) return namesake;
  return latestIn(file.parent_path(), ".index").replace_extension();
}

bool isPartOfCheckpoint(const fs::path& file, const fs::path& prefix) {
  return file.native() == prefix.native() + ".index" ||
         file.native().starts_with(prefix.native() + ".data-");
}

std::vector<fs::path> checkpointFiles(const fs::path& prefix) {
  std::vector<fs::path> files = filesIn(prefix.parent_path());
  std::erase_if(files, [&](const fs::path& file) { return !isPartOfCheckpoint(file, prefix); });
  return files;
}

fs::path withPrefix(const fs::path& file, const fs::path& from, const fs::path& to) {
  return to.native() + file.native().substr(from.native().size());
}

bool isSavedModelFolder(const fs::path& folder) { return !savedModelIn(folder).empty(); }

bool isPartOfSavedModel(const fs::path& path, const fs::path& folder) {
  const fs::path real = realPath(path);
  const fs::path root = realPath(folder);
  return liesIn(real, root) && isNameInSavedModel(real.lexically_relative(root).begin()->native());
}

bool isNameInSavedModel(std::string_view name) {
  return name == "variables" || name == "saved_model.pb" || name == "saved_model.pbtxt" ||
         name == kKerasMetadata ||
         std::ranges::count(kAssetFolders, name) + std::ranges::count(kGraphDescriptions, name) > 0;
}

}  // namespace grapnel
