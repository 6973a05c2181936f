#include "core/tensorflow/files/model_paths.h"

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

// Longer names come later, so that step 1000 follows step 900.
fs::path lastOf(const fs::path& folder, const QStringList& names) {
  return folder / std::ranges::max(names, {}, [](const QString& name) {
                    return std::pair(name.size(), name);
                  }).toStdString();
}

// The one that TensorFlow's file `checkpoint` names, or else the one with the highest step.
fs::path latestIn(const fs::path& folder, const QString& extension) {
  const QStringList names = QDir(folder).entryList({"*" + extension}, QDir::Files);
  if (names.isEmpty()) return {};
  QFile state(folder / "checkpoint");
  static const QRegularExpression kLatest(R"re(^model_checkpoint_path: "(?:.*[/\\])?(.*)")re");
  const QString latest = state.open(QFile::ReadOnly)
                             ? kLatest.match(state.readLine(4096)).captured(1) + extension
                             : "";
  return names.contains(latest) ? folder / latest.toStdString() : lastOf(folder, names);
}

// What a training run leaves when it saves no .meta file.
fs::path bareGraphIn(const fs::path& folder) {
  for (const char* pattern : {"graph.pbtxt", "graph.pb", "*.tfevents.*"})
    if (const QStringList names = QDir(folder).entryList({pattern}, QDir::Files); !names.isEmpty())
      return lastOf(folder, names);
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
  if (QFileInfo(path).isDir()) return modelIn(path);
  const std::string extension = path.extension();
  const bool inCheckpoint = extension == ".index" || extension.starts_with(".data-");
  fs::path meta = (inCheckpoint ? fs::path(path).replace_extension() : path).string() + ".meta";
  if ((inCheckpoint || !QFileInfo(path).exists()) && QFileInfo(meta).isFile()) return meta;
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
  if (container == Container::MetaGraph ||
      QFileInfo::exists(QString::fromStdString(namesake.string() + ".index")))
    return namesake;
  return latestIn(file.parent_path(), ".index").replace_extension();
}

bool isSavedModelFolder(const fs::path& folder) { return !savedModelIn(folder).empty(); }

}  // namespace grapnel
