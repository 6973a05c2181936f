#pragma once

#include <QMainWindow>
#include <QStackedWidget>
#include <memory>

#include "app/model_request.h"
#include "app/window/settings.h"
#include "passes/pipeline.h"

namespace grapnel {

class StartPage;
class Workbench;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  MainWindow(const MainWindow&) = delete;
  MainWindow& operator=(const MainWindow&) = delete;
  ~MainWindow() override;

  void open(const ModelRequest& request, const Pipeline& pipeline);
  Workbench& workbench() { return *workbench_; }

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  void arrange();
  QDockWidget* addPanel(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void setPanelsMovable(bool movable);
  void showDocument();
  void showError(const QString& message);
  void browse();
  void openFile(const QString& path);
  void openExample();
  void setDark(bool dark);

  // In menus.cpp.
  void addMenus();
  void addFileMenu();
  void addSelectMenu();
  void addViewMenu();
  void showShortcuts();
  QAction* addCommand(QMenu& menu, const char* name, const QString& text, const QKeySequence& key,
                      const std::function<void(bool)>& run);

  Settings settings_ = Settings::load();
  std::unique_ptr<Workbench> workbench_;
  QStackedWidget* pages_;
  StartPage* start_;
  QToolBar* toolBar_;
  QList<QDockWidget*> panels_;
  // Those that are of no use until a model is open.
  QList<QAction*> modelCommands_;
};

}  // namespace grapnel
