#pragma once

#include <QByteArray>
#include <QStringList>

namespace grapnel {

// What the window remembers from one run to the next.
struct Settings {
  static constexpr int kVersion = 1;

  bool dark = false;
  QByteArray geometry;
  QByteArray panels;
  QStringList recentFiles;
  QString exportFolder;

  static Settings load();
  void store() const;
  void addRecentFile(const QString& path);
};

}  // namespace grapnel
