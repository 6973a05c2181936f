#pragma once

#include <QDialog>

#include "core/engines/engine.h"

class QLabel;
class QTreeWidget;

namespace grapnel {

// Lists the engines that a Python has, each with its providers, and lets the user pick one.
class EngineDialog : public QDialog {
  Q_OBJECT

 public:
  // Only an engine for `format` can be picked.
  EngineDialog(QWidget& window, const Format& format, Engine chosen);

  void showPython(const QString& python);
  void showEngines(const std::vector<InstalledEngine>& engines);

 signals:
  void pythonRequested();
  // As --engine takes it.
  void picked(const QString& engine);

 private:
  void addRow(const QStringList& texts, const std::string& choice, bool usable);

  const Format& format_;
  const Engine chosen_;
  QLabel* python_;
  QTreeWidget* list_;
};

}  // namespace grapnel
