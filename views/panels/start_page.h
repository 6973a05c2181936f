#pragma once

#include <QVBoxLayout>
#include <QWidget>

namespace grapnel {

// What the window shows while no model is open.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  explicit StartPage(QWidget* parent = nullptr);

  void setRecentFiles(const QStringList& paths);

 signals:
  void browseRequested();
  void exampleRequested();
  void fileRequested(const QString& path);

 private:
  QVBoxLayout* recent_;
};

}  // namespace grapnel
