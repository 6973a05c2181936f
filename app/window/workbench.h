#pragma once

#include <QMainWindow>

#include "app/model_request.h"

class QStackedWidget;

namespace grapnel {

class StartPage;
class WindowParts;
struct Settings;
enum class Command : std::uint8_t;
enum class Request : std::uint8_t;

// One tab of the window: the start page, and then one model with its tools and panels.
class Workbench : public QMainWindow {
  Q_OBJECT
 public:
  explicit Workbench(Settings& settings);
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench() override;

  // Gives nothing for an example, a lesson, a workspace or a comparison.
  static EarlyModel loadEarly(const ModelRequest& request);
  // Drops what it shows. The path may also be that of a workspace or a lesson.
  void open(const ModelRequest& request, const Pipeline& pipeline, const EarlyModel& early = {});
  // Asks for a tab for it, with the target that is chosen here.
  void openFile(const QString& path);
  bool hasModel() const;
  // Whether closing it now would lose work, or cut a write short.
  bool holdsWork() const;
  // Runs `close` once its files are written, and the user has said what becomes of the work.
  void whenClosable(const std::function<void()>& close);
  // Ends a presentation, and has the settings remember how the panels stand.
  void leave();
  // After a change of theme.
  void redraw();

  const QList<QAction*>& menus() const { return menus_; }
  WindowParts& parts() { return *parts_; }

 signals:
  void openRequested(const grapnel::ModelRequest& request, const grapnel::Pipeline& pipeline);
  void newTabRequested();
  void closeRequested();
  void tabTurned(int by);
  void themeRequested(bool dark);
  void failed(const QString& message);

 private:
  void arrange();
  void addCommands();
  void trackCommandStates(const QMenu& viewMenu);
  void showDocument();
  void showStartPage();
  void browse(const QString& title, const QStringList& filters);
  void browseToCompare();
  void setComparing(bool CompareOptions::* option, bool on);

  // In dispatch.cpp.
  void carryOut(Command command, bool on);
  void follow(Request request, const QString& value);

  Settings& settings_;
  std::unique_ptr<WindowParts> parts_;
  QStackedWidget* pages_;
  StartPage* start_;
  QToolBar* toolBar_;
  QList<QAction*> menus_;
  std::function<void()> closeOnceWritten_;
};

}  // namespace grapnel
