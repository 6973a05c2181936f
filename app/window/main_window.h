#pragma once

#include <QMainWindow>

#include "app/model_request.h"
#include "app/window/settings.h"

class QStackedWidget;

namespace grapnel {

class StartPage;
class Workbench;
enum class Request : std::uint8_t;

class MainWindow : public QMainWindow {
  Q_OBJECT
 public:
  MainWindow();
  MainWindow(const MainWindow&) = delete;
  MainWindow& operator=(const MainWindow&) = delete;
  ~MainWindow() override;

  // The path may also be that of a workspace or a lesson.
  void open(const ModelRequest& request, const Pipeline& pipeline);
  Workbench& workbench() { return *workbench_; }

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  struct Staff;

  void arrange();
  QDockWidget* addPanel(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void setPanelsMovable(bool movable);
  void showDocument();
  void showGallery();
  void showLesson(bool teaching);
  void carryOut(Request request, const QString& value);
  void openFile(const QString& path);
  void setDark(bool dark);

  // In menus.cpp.
  void addMenus();
  void addFileMenu();
  void addExportMenu(QMenu& file);
  void addCompareMenu(QMenu& file);
  void addSelectMenu();
  void addViewMenu();
  void addRunMenu();
  void fillToolBar();
  void showShortcuts();
  QAction* addCommand(QMenu& menu, const char* name, const QString& text, const QKeySequence& key,
                      const std::function<void(bool)>& run);

  Settings settings_ = Settings::load();
  std::unique_ptr<Workbench> workbench_;
  std::unique_ptr<Staff> staff_;
  QStackedWidget* pages_;
  StartPage* start_;
  QToolBar* toolBar_;
  QList<QDockWidget*> panels_;
  QDockWidget* lesson_;
  // Those that are of no use until a model is open, and those that are of none in a comparison.
  QList<QAction*> modelCommands_;
  QList<QAction*> pipelineCommands_;
  bool mayClose_ = false;
  bool closesOnceWritten_ = false;
};

}  // namespace grapnel
