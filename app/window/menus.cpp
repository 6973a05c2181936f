#include <QApplication>
#include <QClipboard>
#include <QDockWidget>
#include <QMenuBar>
#include <QVBoxLayout>

#include "app/window/dialogs.h"
#include "app/window/main_window.h"
#include "app/window/staff.h"
#include "app/window/workbench.h"
#include "views/icons.h"
#include "views/text.h"

namespace grapnel {

namespace {

// With those of its submenus.
QList<QAction*> commandsOf(const QMenu& menu) {
  QList<QAction*> commands;
  for (QAction* action : menu.actions())
    commands << (action->menu() ? action->menu()->actions() : QList{action});
  return commands;
}

}  // namespace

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
  addFileMenu();
  addSelectMenu();
  addViewMenu();
  addRunMenu();
  QMenu& help = *menuBar()->addMenu("&Help");
  help.addAction("Lessons and Examples", Qt::SHIFT | Qt::Key_F1, this, &MainWindow::showGallery)
      ->setObjectName("lessons");
  help.addAction("Keys and Gestures", Qt::Key_F1, this, &MainWindow::showShortcuts);
  for (QAction* command : std::as_const(modelCommands_)) command->setEnabled(false);
  // So that their keys work while a presentation hides the menus.
  for (const QAction* title : menuBar()->actions()) addActions(commandsOf(*title->menu()));
  fillToolBar();
}

void MainWindow::addRunMenu() {
  Workbench& bench = *workbench_;
  Staff& staff = *staff_;
  QMenu& menu = *menuBar()->addMenu("&Run");
  menu.addActions(bench.transport->commands());
  menu.addSeparator();
  addCommand(menu, "breakpoint", "Toggle Breakpoint on the Selection", Qt::Key_F9,
             [&](bool) { bench.toggleBreakpointsOnSelection(); });
  addCommand(menu, "whyNot", "Show What Was Passed Over", Qt::Key_W,
             [&](bool) { bench.showWhyNot(); });
  menu.addSeparator();
  addCommand(menu, "time", "Time Batch Norms", Qt::Key_T, [&](bool) { bench.timeSelection(); });
  pipelineCommands_ << addCommand(menu, "lab", "Compare the Selection's Variants", Qt::Key_L,
                                  [&](bool) { staff.lab.runSelection(false); })
                    << addCommand(menu, "compareLayouts", "Compare the Layout Passes",
                                  Qt::SHIFT | Qt::Key_L, [&](bool) { staff.lab.compareLayouts(); })
                    << addCommand(menu, "findings", "Show the Findings", Qt::Key_P,
                                  [&](bool) { staff.findings.showFindings(); })
                    << addCommand(menu, "verify", "Verify the Numbers", Qt::Key_V,
                                  [&](bool) { staff.verifier.run(); });
}

void MainWindow::fillToolBar() {
  Workbench& bench = *workbench_;
  for (const auto& [name, label] : {std::pair("open", "Open"),
                                    {"export", "Export"},
                                    {"fit", "Fit"},
                                    {"time", "Time"},
                                    {"lab", "Lab"},
                                    {"verify", "Verify"}}) {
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
  WorkspaceController& workspace = staff_->workspace;
  QMenu& menu = *menuBar()->addMenu("&File");
  const auto browse = [this](const QString& title, const QStringList& filters) {
    return [=, this] {
      askToOpen(*this, title, settings_.recentFiles.value(0), filters,
                [this](const QString& path) { openFile(path); });
    };
  };
  menu.addAction("Open…", QKeySequence::Open, this, browse("Open a Model", modelFilters()))
      ->setObjectName("open");
  menu.addAction("Open a Folder…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, this,
                 browse("Open a SavedModel, a Checkpoint or Grappler's Dumps", {}))
      ->setObjectName("openFolder");
  QMenu* recent = menu.addMenu("Open Recent");
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : std::as_const(settings_.recentFiles))
      recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { openFile(path); });
  });
  addCommand(menu, "reload", "Reload", Qt::CTRL | Qt::Key_R,
             [this, &workspace](bool) { workspace.reopen(workbench_->document.request()); });
  addCompareMenu(menu);
  menu.addSeparator();
  addCommand(menu, "save", "Save the Workspace", QKeySequence::Save,
             [&](bool) { workspace.save(); });
  addCommand(menu, "saveAs", "Save the Workspace As…", Qt::CTRL | Qt::SHIFT | Qt::Key_S,
             [&](bool) { workspace.saveAs(); });
  addExportMenu(menu);
  pipelineCommands_ << addCommand(
      menu, "copyCommand", "Copy as Command", Qt::CTRL | Qt::SHIFT | Qt::Key_C, [this](bool) {
        QApplication::clipboard()->setText(workbench_->exports.command());
        workbench_->status->say("Copied: " + workbench_->exports.command());
      });
  menu.addSeparator();
  menu.addAction("Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::addCompareMenu(QMenu& file) {
  const Document& document = workbench_->document;
  QMenu& menu = *file.addMenu("Compare");
  addCommand(menu, "compare", "With Another Model…", Qt::CTRL | Qt::Key_K, [this, &document](bool) {
    askToOpen(*this, "Compare With", qt(document.request().path), modelFilters(),
              [this, &document](const QString& path) {
                ModelRequest request = document.request();
                request.other = path.toStdString();
                open(request, document.pipeline());
              });
  });
  menu.addSeparator();
  for (const auto& [name, text, option] :
       {std::tuple("ignoreDevices", "Ignore Devices", &CompareOptions::ignoresDevices),
        {"ignoreHints", "Ignore Attributes That Start with _", &CompareOptions::ignoresHints}})
    addCommand(menu, name, text, {}, [this, &document, ignores = option](bool on) {
      ModelRequest request = document.request();
      request.comparing.*ignores = on;
      staff_->workspace.reopen(request);
    })->setCheckable(true);
}

void MainWindow::addExportMenu(QMenu& file) {
  Workbench& bench = *workbench_;
  Exports& exports = bench.exports;
  QMenu& menu = *file.addMenu("Export");
  const auto ofSelection = [&bench](const std::function<void()>& run) {
    return [&bench, run](bool) {
      bench.navigator.selection().empty() ? bench.status->say("Select a node first.") : run();
    };
  };
  pipelineCommands_ << addCommand(menu, "export", "The Graph at This Step…", Qt::CTRL | Qt::Key_E,
                                  [&](bool) { exports.graph(bench.navigator.range().to); })
                    << addCommand(menu, "exportSelection", "The Selection as a Graph…", {},
                                  ofSelection([&] { exports.selection(); }));
  menu.addSeparator();
  addCommand(menu, "exportPicture", "The Drawing…", Qt::CTRL | Qt::SHIFT | Qt::Key_E,
             [&](bool) { exports.picture(false); });
  addCommand(menu, "exportSelectionPicture", "The Drawing of the Selection…", {},
             ofSelection([&] { exports.picture(true); }));
  menu.addSeparator();
  addCommand(menu, "exportReport", "A Report…", {}, [&, this](bool) {
    exports.report(staff_->lab.results().reports, bench.overlay.notes);
  });
  addCommand(menu, "exportTrace", "The Trace…", {}, [&](bool) { exports.trace(); });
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
             [&](bool) { bench.navigator.retrace(true); });
  addCommand(menu, "goForward", "Go Forward", Qt::ALT | Qt::Key_Right,
             [&](bool) { bench.navigator.retrace(false); });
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
                               [&](bool on) { bench.navigator.setGrouped(on); });
  QAction* near = addSwitch("neighbourhood", "Only the Selection's Neighbourhood", Qt::Key_I,
                            [&](bool) { bench.showNeighbourhood(); });
  const auto showFolding = [&bench, grouped, near] {
    const Diagram* diagram = bench.navigator.scene().diagram.get();
    grouped->setChecked(diagram && diagram->folding().mode == Folding::Mode::Grouped);
    near->setChecked(diagram && !diagram->folding().only.empty());
  };
  connect(&bench.navigator, &Navigator::sceneChanged, this, showFolding);
  connect(&menu, &QMenu::aboutToShow, this, showFolding);
  pipelineCommands_ << addCommand(menu, "flat", "Functions and Variables Flattened", {},
                                  [&](bool) { bench.showFlat(); });
  connect(addSwitch("sideBySide", "Before and After Side by Side", Qt::Key_S, [](bool) {}),
          &QAction::toggled, bench.graph, &GraphView::setSideBySide);
  addSwitch("controlEdges", "Control Edges", Qt::Key_C,
            [&](bool on) { bench.setControlEdgesShown(on); });
  menu.addSeparator();
  for (int key = Qt::Key_1; QDockWidget * panel : std::as_const(panels_)) {
    panel->toggleViewAction()->setShortcut(Qt::CTRL | static_cast<Qt::Key>(key++));
    menu.addAction(panel->toggleViewAction());
    modelCommands_ << panel->toggleViewAction();
  }
  QAction* present = addSwitch("present", "Present", Qt::Key_F11,
                               [this](bool on) { staff_->presentation.setPresenting(on); });
  connect(&staff_->presentation, &PresentationMode::changed, present, &QAction::setChecked);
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
      {"Esc", "Select nothing, or end a presentation"},
      {"Page Down, Page Up", "In a presentation, go on or back"}};
  Page page;
  page.title("Keys and Gestures");
  page.section("Canvas");
  for (const auto& [gesture, effect] : kOnCanvas) page.row(gesture, effect);
  for (const QAction* title : menuBar()->actions()) {
    page.section(title->text().remove('&'));
    for (const QAction* action : commandsOf(*title->menu()))
      if (!action->shortcut().isEmpty())
        page.row(action->shortcut().toString(QKeySequence::NativeText), action->text());
  }
  showSheet(*this, "Keys and Gestures", page.finish());
}

}  // namespace grapnel
