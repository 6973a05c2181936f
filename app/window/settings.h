#pragma once

#include <QByteArray>
#include <QStringList>
#include <QVariantMap>
#include <map>

#include "core/engines/engine.h"

namespace grapnel {

// What the window remembers from one run to the next.
struct Settings {
  static constexpr int kVersion = 1;

  bool dark = false;
  QByteArray geometry;
  QByteArray panels;
  QStringList recentFiles;
  // Of the recent files, by their paths. Each is a PNG or SVG file's bytes.
  QVariantMap pictures;
  QString exportFolder;
  // The last choice for each format. It lasts for this run only.
  std::map<const Format*, Engine> engines;

  static Settings load();
  void store() const;
  void addRecentFile(const QString& path);
  void setPicture(const QString& path, const QByteArray& picture);
};

}  // namespace grapnel
