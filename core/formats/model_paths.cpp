#include "core/formats/model_paths.h"

#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>
#include <algorithm>

#include "kernels/error.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

fs::path savedModelIn(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"})
    if (QFileInfo(folder / name).isFile()) return folder / name;
  return {};
}

// The one that TensorFlow's file `checkpoint` names, or else the one with the highest step.
fs::path latestMetaIn(const fs::path& folder) {
  QStringList names = QDir(folder).entryList({"*.meta"}, QDir::Files);
  if (names.isEmpty()) fail("the folder holds no saved_model.pb and no .meta file");
  QFile state(folder / "checkpoint");
  static const QRegularExpression kLatest(R"re(^model_checkpoint_path: "(?:.*[/\\])?(.*)")re");
  const QString latest =
      state.open(QFile::ReadOnly) ? kLatest.match(state.readLine(4096)).captured(1) + ".meta" : "";
  if (names.contains(latest)) return folder / latest.toStdString();
  return folder / std::ranges::max(names, {}, [](const QString& name) {
                    return std::pair(name.size(), name);
                  }).toStdString();
}

}  // namespace

fs::path modelFileAt(const fs::path& path) {
  if (QFileInfo(path).isDir())
    return isSavedModelFolder(path) ? savedModelIn(path) : latestMetaIn(path);
  const std::string extension = path.extension();
  const bool inCheckpoint = extension == ".index" || extension.starts_with(".data-");
  fs::path meta = (inCheckpoint ? fs::path(path).replace_extension() : path).string() + ".meta";
  if ((inCheckpoint || !QFileInfo(path).exists()) && QFileInfo(meta).isFile()) return meta;
  if (!inCheckpoint) return path;
  if (const fs::path above = fs::absolute(path).parent_path().parent_path();
      path.stem() == "variables" && isSavedModelFolder(above))
    return savedModelIn(above);
  fail(
      "this is a part of a checkpoint, which holds weights and no graph. Open its .meta file or "
      "its SavedModel");
}

fs::path checkpointPrefix(const fs::path& file, Container container) {
  if (container == Container::GraphDef) return {};
  return container == Container::MetaGraph ? fs::path(file).replace_extension()
                                           : file.parent_path() / "variables" / "variables";
}

bool isSavedModelFolder(const fs::path& folder) { return !savedModelIn(folder).empty(); }

}  // namespace grapnel
