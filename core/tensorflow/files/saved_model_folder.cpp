#include "core/tensorflow/files/saved_model_folder.h"

#include <deque>
#include <set>

#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/tensorflow/files/model_paths.h"
#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

// The copy is the user's own, even if the source is read-only.
void copyFile(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::copy_file(from, to);
  fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
}

// Links to folders are not followed.
void copyTree(const fs::path& from, const fs::path& to) {
  if (fs::is_regular_file(from)) return copyFile(from, to);
  if (!fs::is_directory(fs::symlink_status(from))) return;
  fs::create_directories(to);
  for (const auto& entry : fs::directory_iterator(from))
    copyTree(entry, to / entry.path().filename());
}

void checkCheckpoint(const FolderSources& sources) {
  if (sources.checkpoint.empty()) return;
  for (const char* ending : {".index", ".data-"})
    sources.files.checkUnchanged(sources.checkpoint.native() + ending);
}

void copySources(const FolderSources& sources, const fs::path& draft) {
  for (const fs::path& file : checkpointFiles(sources.checkpoint))
    copyFile(file, withPrefix(file, sources.checkpoint, draft / "variables" / "variables"));
  checkCheckpoint(sources);
  if (sources.folder.empty()) return;
  for (const std::string_view name : kAssetFolders) {
    copyTree(sources.folder / name, draft / name);
    sources.files.checkUnchanged((sources.folder / name).native());
  }
  for (const std::string_view name : kGraphDescriptions)
    if (sources.unchanged) copyTree(sources.folder / name, draft / name);
  if (sources.keepsObjects) copyTree(sources.folder / kKerasMetadata, draft / kKerasMetadata);
}

// A hidden folder, which goes with all that it holds.
struct ScratchFolder {
  explicit ScratchFolder(const fs::path& parent)
      : path(platform::createUniqueFolder(parent / ".grapnel-")) {
    if (path.empty()) fail("cannot be written: {}", std::generic_category().message(errno));
  }
  ~ScratchFolder() {
    if (std::error_code ignored; !stays) fs::remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  fs::path path;
  bool stays = false;
};

// NFS cannot exchange two names, so there the old folder steps aside for a moment.
void exchange(ScratchFolder& scratch, const fs::path& draft, const fs::path& folder) {
  if (platform::exchangeNames(draft, folder)) return;
  const fs::path aside = draft.parent_path() / "previous";
  fs::rename(folder, aside);
  std::error_code error;
  fs::rename(draft, folder, error);
  if (!error) return;
  std::error_code stuck;
  fs::rename(aside, folder, stuck);
  scratch.stays = static_cast<bool>(stuck);
  fail("cannot be written: {}{}", error.message(),
       stuck ? "; what was there is now in " + aside.string() : "");
}

void swapIn(ScratchFolder& scratch, const fs::path& draft, const fs::path& folder) {
  const bool replaces = fs::exists(folder);
  for (const auto& entry : replaces ? fs::directory_iterator(folder) : fs::directory_iterator())
    if (!isNameInSavedModel(entry.path().filename().native()))
      fs::copy(entry, draft / entry.path().filename(),
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  for (const auto& entry : fs::recursive_directory_iterator(scratch.path))
    if (!entry.is_symlink()) syncToDisk(entry);
  replaces ? exchange(scratch, draft, folder) : fs::rename(draft, folder);
  syncToDisk(folder.parent_path());
}

}  // namespace

void writeSavedModelFolder(const fs::path& folder, std::string_view message,
                           const FolderSources& sources) {
  try {
    const fs::path target = realPath(folder);
    if (fs::exists(target) &&
        !(fs::is_directory(target) && (fs::is_empty(target) || isSavedModelFolder(target))))
      fail("it exists and is no SavedModel, so it is not replaced");
    ScratchFolder scratch(target.parent_path());
    const fs::path draft = scratch.path / "model";
    fs::create_directories(draft / "variables");
    writeFile(draft / "saved_model.pb", {message});
    copySources(sources, draft);
    swapIn(scratch, draft, target);
  } catch (const fs::filesystem_error& error) {
    fail("cannot be written: {}", error.code().message());
  }
}

void writeMetaGraph(const fs::path& file, std::string_view message, const FolderSources& sources) {
  checkCheckpoint(sources);
  std::set<fs::path> prefixes;
  for (fs::path& name : namesOfOutput(file)) prefixes.insert(name.replace_extension());
  std::deque<MappedFile> parts;
  std::vector<OutputFile> copies;
  for (const fs::path& part : checkpointFiles(sources.checkpoint)) {
    const std::string_view bytes = parts.emplace_back(part).bytes();
    for (const fs::path& prefix : prefixes)
      copies.push_back({withPrefix(part, sources.checkpoint, prefix), {bytes}});
  }
  for (const OutputFile& copy : copies)
    if (!copy.replacesNothing())
      fail("{}: its variables need the name {}, which another checkpoint has", file.string(),
           copy.path.filename().string());
  writeWithCompanions({file, {message}}, copies, [&] { checkCheckpoint(sources); });
}

}  // namespace grapnel
