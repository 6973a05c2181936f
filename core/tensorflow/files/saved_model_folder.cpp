#include "core/tensorflow/files/saved_model_folder.h"

#include <fcntl.h>

#include <QDir>
#include <QFile>
#include <QTemporaryDir>
#include <algorithm>
#include <cstdio>

#include "core/files/output_file.h"
#include "core/tensorflow/files/model_paths.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAssets[] = {"assets", "assets.extra"};
constexpr std::string_view kDescriptions[] = {"fingerprint.pb", "debug"};
constexpr std::string_view kKerasMetadata = "keras_metadata.pb";

bool isPartOfFormat(const std::string& name) {
  return name == "variables" || name == "saved_model.pb" || name == "saved_model.pbtxt" ||
         name == kKerasMetadata ||
         std::ranges::count(kAssets, name) + std::ranges::count(kDescriptions, name) > 0;
}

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

void copyCheckpoint(const fs::path& prefix, const fs::path& to) {
  const std::string stem = prefix.filename();
  for (const auto& entry : fs::directory_iterator(fs::absolute(prefix).parent_path()))
    if (const std::string name = entry.path().filename();
        name == stem + ".index" || name.starts_with(stem + ".data-"))
      copyFile(entry, to.string() + name.substr(stem.size()));
}

QTemporaryDir scratchBeside(const fs::path& target) {
  QTemporaryDir scratch(QFile::decodeName((target.parent_path() / ".grapnel-XXXXXX").c_str()));
  if (!scratch.isValid()) fail("cannot be written: {}", scratch.errorString().toStdString());
  return scratch;
}

QByteArray indexOf(const fs::path& prefix) {
  QFile file(fs::path(prefix.string() + ".index"));
  return file.open(QFile::ReadOnly) ? file.readAll() : QByteArray();
}

// NFS cannot exchange two names, so there the old folder steps aside for a moment.
void exchange(QTemporaryDir& scratch, const fs::path& draft, const fs::path& folder) {
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) == 0) return;
  const fs::path aside = draft.parent_path() / "previous";
  fs::rename(folder, aside);
  std::error_code error;
  fs::rename(draft, folder, error);
  if (!error) return;
  std::error_code stuck;
  fs::rename(aside, folder, stuck);
  scratch.setAutoRemove(!stuck);
  fail("cannot be written: {}{}", error.message(),
       stuck ? "; what was there is now in " + aside.string() : "");
}

void swapIn(QTemporaryDir& scratch, const fs::path& draft, const fs::path& folder) {
  if (!fs::exists(folder)) return fs::rename(draft, folder);
  for (const auto& entry : fs::directory_iterator(folder))
    if (!isPartOfFormat(entry.path().filename()))
      fs::copy(entry, draft / entry.path().filename(),
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  exchange(scratch, draft, folder);
}

}  // namespace

void writeSavedModelFolder(const fs::path& folder, std::string_view message,
                           const FolderSources& sources) {
  try {
    fs::path target = fs::weakly_canonical(fs::absolute(folder));
    if (!target.has_filename()) target = target.parent_path();
    if (fs::exists(target) &&
        !(fs::is_directory(target) && (fs::is_empty(target) || isSavedModelFolder(target))))
      fail("it exists and is no SavedModel, so it is not replaced");
    QTemporaryDir scratch = scratchBeside(target);
    const fs::path draft = QDir(scratch.path()).filesystemPath() / "model";
    fs::create_directories(draft / "variables");
    writeFile(draft / "saved_model.pb", {message});
    if (!sources.checkpoint.empty())
      copyCheckpoint(sources.checkpoint, draft / "variables" / "variables");
    if (!sources.folder.empty()) {
      for (const std::string_view name : kAssets) copyTree(sources.folder / name, draft / name);
      for (const std::string_view name : kDescriptions)
        if (sources.unchanged) copyTree(sources.folder / name, draft / name);
      if (sources.keepsObjects) copyTree(sources.folder / kKerasMetadata, draft / kKerasMetadata);
    }
    swapIn(scratch, draft, target);
  } catch (const fs::filesystem_error& error) {
    fail("cannot be written: {}", error.code().message());
  }
}

void writeMetaGraph(const fs::path& file, std::string_view message, const fs::path& checkpoint) {
  const fs::path prefix = fs::absolute(file).replace_extension();
  // An index holds the checksums of the data.
  const QByteArray present = indexOf(prefix);
  if (checkpoint.empty() || present == indexOf(checkpoint)) return writeFile(file, {message});
  if (!present.isEmpty())
    fail("{}: its variables need the name {}.index, which another checkpoint has", file.string(),
         prefix.filename().string());
  try {
    const QTemporaryDir scratch = scratchBeside(prefix);
    const fs::path draft = QDir(scratch.path()).filesystemPath();
    copyCheckpoint(checkpoint, draft / prefix.filename());
    writeFile(file, {message});
    for (const fs::path& part : std::vector<fs::path>(fs::directory_iterator(draft), {}))
      fs::rename(part, prefix.parent_path() / part.filename());
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot be written: {}", file.string(), error.code().message());
  }
}

}  // namespace grapnel
