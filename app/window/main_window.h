#pragma once

#include <QMainWindow>
#include <map>

#include "app/model_request.h"
#include "app/window/settings.h"

class QStackedWidget;

namespace grapnel {

class StartPage;
class WindowParts;
enum class Command : std::uint8_t;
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
  WindowParts& parts() { return *parts_; }

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  void arrange();
  void addCommands();
  void trackCommandStates(const QMenu& viewMenu);
  QDockWidget* addPanel(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void setPanelsMovable(bool movable);
  void showFailure(const QString& message);
  void showDocument();
  void showGallery();
  void showLesson(bool teaching);
  void openFile(const QString& path);
  void browse(const QString& title, const QStringList& filters);
  void browseToCompare();
  void setComparing(bool CompareOptions::* option, bool on);
  void setDark(bool dark);

  // In dispatch.cpp.
  void carryOut(Command command, bool on);
  void follow(Request request, const QString& value);

  Settings settings_ = Settings::load();
  std::unique_ptr<WindowParts> parts_;
  QStackedWidget* pages_;
  StartPage* start_;
  QToolBar* toolBar_;
  // By the command that shows and hides each.
  std::map<Command, QDockWidget*> panels_;
  QDockWidget* lesson_;
  bool mayClose_ = false;
  bool closesOnceWritten_ = false;
};

}  // namespace grapnel
