#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QDockWidget>
#include <QMenuBar>
#include <QVBoxLayout>

#include "app/window/main_window.h"
#include "app/window/workbench.h"
#include "views/icons.h"
#include "views/text.h"

namespace grapnel {

QAction* MainWindow::addCommand(QMenu& menu, const char* name, const QString& text,
                                const QKeySequence& key, const std::function<void(bool)>& run) {
  QAction* action = menu.addAction(text);
  action->setObjectName(name);
  action->setShortcut(key);
  action->setIconVisibleInMenu(false);
  connect(action, &QAction::triggered, this, run);
  modelCommands_ << action;
  return action;
}

void MainWindow::addMenus() {
  Workbench& bench = *workbench_;
  addFileMenu();
  addSelectMenu();
  addViewMenu();
  QMenu& steps = *menuBar()->addMenu("&Run");
  steps.addActions(bench.transport->commands());
  steps.addSeparator();
  addCommand(steps, "breakpoint", "Toggle Breakpoint on the Selection", Qt::Key_F9,
             [&](bool) { bench.toggleBreakpointsOnSelection(); });
  addCommand(steps, "time", "Time Batch Norms", Qt::Key_T, [&](bool) { bench.timeSelection(); });
  menuBar()->addMenu("&Help")->addAction("Keys and Gestures", Qt::Key_F1, this,
                                         &MainWindow::showShortcuts);
  for (QAction* command : std::as_const(modelCommands_)) command->setEnabled(false);

  for (const auto& [name, label] :
       {std::pair("open", "Open"), {"export", "Export"}, {"fit", "Fit"}, {"time", "Time"}}) {
    auto* action = findChild<QAction*>(name);
    action->setIcon(icon(name));
    action->setIconText(label);
    action->setToolTip(action->text() + " (" + action->shortcut().toString() + ")");
    toolBar_->addAction(action);
  }
  toolBar_->addWidget(bench.pipelineBar);
  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  toolBar_->addWidget(gap);
  bench.search->setMaximumWidth(420);
  toolBar_->addWidget(bench.search);
}

void MainWindow::addFileMenu() {
  Exports& exports = workbench_->exports;
  QMenu& menu = *menuBar()->addMenu("&File");
  menu.addAction("Open…", QKeySequence::Open, this, &MainWindow::browse)->setObjectName("open");
  QMenu* recent = menu.addMenu("Open Recent");
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : std::as_const(settings_.recentFiles))
      recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { openFile(path); });
  });
  menu.addAction("Open the Example", this, &MainWindow::openExample)->setObjectName("example");
  menu.addSeparator();
  addCommand(menu, "export", "Export the Graph at This Step…", Qt::CTRL | Qt::Key_E,
             [&](bool) { exports.graph(); });
  addCommand(menu, "exportPicture", "Export the Drawing…", Qt::CTRL | Qt::SHIFT | Qt::Key_E,
             [&](bool) { exports.picture(); });
  addCommand(menu, "exportTrace", "Export the Trace…", {}, [&](bool) { exports.trace(); });
  addCommand(menu, "copyCommand", "Copy as Command", Qt::CTRL | Qt::SHIFT | Qt::Key_C,
             [this, &exports](bool) {
               QApplication::clipboard()->setText(exports.command());
               workbench_->status->say("Copied: " + exports.command());
             });
  menu.addSeparator();
  menu.addAction("Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::addSelectMenu() {
  Workbench& bench = *workbench_;
  QMenu& menu = *menuBar()->addMenu("&Select");
  addCommand(menu, "find", "Search", QKeySequence::Find, [&](bool) {
    bench.search->setFocus();
    bench.search->selectAll();
  });
  addCommand(menu, "selectAll", "All", QKeySequence::SelectAll, [&](bool) { bench.selectAll(); });
  addCommand(menu, "upstream", "All That Is Upstream", Qt::Key_U,
             [&](bool) { bench.selectReachable(Direction::Upstream); });
  addCommand(menu, "downstream", "All That Is Downstream", Qt::Key_D,
             [&](bool) { bench.selectReachable(Direction::Downstream); });
  menu.addSeparator();
  addCommand(menu, "goBack", "Go Back", Qt::ALT | Qt::Key_Left,
             [&](bool) { bench.stage.retrace(true); });
  addCommand(menu, "goForward", "Go Forward", Qt::ALT | Qt::Key_Right,
             [&](bool) { bench.stage.retrace(false); });
}

void MainWindow::addViewMenu() {
  static constexpr double kZoomStep = 1.4;
  Workbench& bench = *workbench_;
  Canvas& canvas = bench.graph->canvas();
  QMenu& menu = *menuBar()->addMenu("&View");
  const auto addSwitch = [&](const char* name, const QString& text, const QKeySequence& key,
                             const std::function<void(bool)>& set) {
    QAction* action = addCommand(menu, name, text, key, set);
    action->setCheckable(true);
    return action;
  };
  addCommand(menu, "fit", "Fit the Graph", Qt::Key_F, [&](bool) { canvas.fit(); });
  addCommand(menu, "zoomIn", "Zoom In", {}, [&](bool) {
    canvas.zoomBy(kZoomStep);
  })->setShortcuts({Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal, Qt::Key_Plus});
  addCommand(menu, "zoomOut", "Zoom Out", {}, [&](bool) {
    canvas.zoomBy(1 / kZoomStep);
  })->setShortcuts({Qt::CTRL | Qt::Key_Minus, Qt::Key_Minus});
  addCommand(menu, "actualSize", "Actual Size", Qt::CTRL | Qt::Key_0,
             [&](bool) { canvas.zoomBy(1 / canvas.camera().zoom); });
  menu.addSeparator();
  QAction* grouped = addSwitch("groups", "Group by Name Scope", Qt::Key_G,
                               [&](bool on) { bench.stage.setGrouped(on); });
  QAction* near = addSwitch("neighbourhood", "Only the Selection's Neighbourhood", Qt::Key_I,
                            [&](bool) { bench.showNeighbourhood(); });
  const auto showFolding = [&bench, grouped, near] {
    const Diagram* diagram = bench.stage.scene().diagram.get();
    grouped->setChecked(diagram && diagram->folding().mode == Folding::Mode::Grouped);
    near->setChecked(diagram && !diagram->folding().only.empty());
  };
  connect(&bench.stage, &Stage::sceneChanged, this, showFolding);
  connect(&menu, &QMenu::aboutToShow, this, showFolding);
  addSwitch("sideBySide", "Before and After Side by Side", Qt::Key_S,
            [&](bool on) { bench.graph->setSideBySide(on); });
  addSwitch("controlEdges", "Control Edges", Qt::Key_C,
            [&](bool on) { bench.setControlEdgesShown(on); });
  menu.addSeparator();
  for (int key = Qt::Key_1; QDockWidget * panel : std::as_const(panels_)) {
    panel->toggleViewAction()->setShortcut(Qt::CTRL | static_cast<Qt::Key>(key++));
    menu.addAction(panel->toggleViewAction());
    modelCommands_ << panel->toggleViewAction();
  }
  addSwitch("movePanels", "Let the Panels Be Moved", {}, [this](bool on) { setPanelsMovable(on); });
  QAction* dark =
      addSwitch("dark", "Dark Theme", Qt::CTRL | Qt::Key_D, [this](bool on) { setDark(on); });
  dark->setChecked(settings_.dark);
  modelCommands_.removeOne(dark);
}

void MainWindow::showShortcuts() {
  constexpr std::pair<const char*, const char*> kOnCanvas[] = {
      {"Drag, wheel", "Pan"},
      {"Ctrl+wheel, pinch", "Zoom"},
      {"Shift+drag", "Select an area"},
      {"Shift+click", "Add to the selection"},
      {"Click an edge", "Go to its other end"},
      {"Up, Down", "Select the previous or the next box"},
      {"Double-click, Return", "Open a group or a function"},
      {"Backspace", "Close the group around the selection"},
      {"Esc", "Select nothing"}};
  Page page;
  page.title("Keys and Gestures");
  page.section("Canvas");
  for (const auto& [gesture, effect] : kOnCanvas) page.row(gesture, effect);
  for (const QAction* title : menuBar()->actions()) {
    page.section(title->text().remove('&'));
    for (const QAction* action : title->menu()->actions())
      if (!action->shortcut().isEmpty())
        page.row(action->shortcut().toString(QKeySequence::NativeText), action->text());
  }
  auto* dialog = new QDialog(this);
  auto* sheet = new Sheet;
  sheet->setHtml(page.finish());
  (new QVBoxLayout(dialog))->addWidget(sheet);
  dialog->layout()->setContentsMargins({});
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Keys and Gestures");
  dialog->resize(560, height() * 4 / 5);
  dialog->show();
}

}  // namespace grapnel
