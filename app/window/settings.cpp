#include "app/window/settings.h"

#include <QFileInfo>
#include <QSettings>

namespace grapnel {

Settings Settings::load() {
  const QSettings file("Grapnel", "grapnel");
  return {.dark = file.value("dark").toBool(),
          .geometry = file.value("geometry").toByteArray(),
          .panels = file.value("panels").toByteArray(),
          .recentFiles = file.value("recentFiles").toStringList(),
          .pictures = file.value("pictures").toMap(),
          .exportFolder = file.value("exportFolder").toString()};
}

void Settings::store() const {
  QSettings file("Grapnel", "grapnel");
  file.setValue("version", kVersion);
  file.setValue("dark", dark);
  file.setValue("geometry", geometry);
  file.setValue("panels", panels);
  file.setValue("recentFiles", recentFiles);
  file.setValue("pictures", pictures);
  file.setValue("exportFolder", exportFolder);
}

void Settings::addRecentFile(const QString& path) {
  constexpr int kMostFiles = 8;
  const QString absolute = QFileInfo(path).absoluteFilePath();
  recentFiles.removeAll(absolute);
  recentFiles = QStringList(absolute) + recentFiles.mid(0, kMostFiles - 1);
  pictures.removeIf(
      [this](const QVariantMap::iterator entry) { return !recentFiles.contains(entry.key()); });
}

void Settings::setPicture(const QString& path, const QByteArray& picture) {
  constexpr int kLargest = 200'000;
  const QString absolute = QFileInfo(path).absoluteFilePath();
  if (recentFiles.contains(absolute) && picture.size() <= kLargest) pictures[absolute] = picture;
}

}  // namespace grapnel
