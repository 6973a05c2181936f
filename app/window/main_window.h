#pragma once

#include <QMainWindow>

#include "app/window/settings.h"
#include "app/window/workbench.h"

class QTabWidget;

namespace grapnel {

// A tab for each open model, under the menus of the one in front.
class MainWindow : public QMainWindow {
  Q_OBJECT
 public:
  MainWindow();
  // Opens a model, if the request names one. It loads while the widgets are made.
  MainWindow(const ModelRequest& request, const Pipeline& pipeline);
  MainWindow(const MainWindow&) = delete;
  MainWindow& operator=(const MainWindow&) = delete;
  ~MainWindow() override;

  // In a new tab, unless the one in front is free. The path may also be that of a workspace or a
  // lesson.
  void open(const ModelRequest& request, const Pipeline& pipeline);
  Workbench& current() const;
  WindowParts& parts() const { return current().parts(); }

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  MainWindow(const ModelRequest& request, const Pipeline& pipeline, const EarlyModel& early);

  std::vector<Workbench*> workbenches() const;
  void fitScreen();
  void addTab();
  void closeTab(Workbench& workbench);
  void removeTab(Workbench& workbench);
  void showCurrent();
  void showTitles();
  void setDark(bool dark);

  Settings settings_ = Settings::load();
  QTabWidget* tabs_;
};

}  // namespace grapnel
