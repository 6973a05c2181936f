#include "app/window/main_window.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QDir>
#include <QDockWidget>
#include <QDropEvent>
#include <QMenu>
#include <QMimeData>
#include <QStackedWidget>

#include "app/window/dialogs.h"
#include "app/window/gallery_page.h"
#include "app/window/menus.h"
#include "app/window/window_parts.h"
#include "kernels/error.h"
#include "views/icons.h"
#include "views/panels/lesson_panel.h"
#include "views/panels/start_page.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

QString droppedFile(const QDropEvent& event) {
  return event.mimeData()->urls().value(0).toLocalFile();
}

}  // namespace

MainWindow::MainWindow() {
  setDarkTheme(settings_.dark);
  parts_ = std::make_unique<WindowParts>(*this);
  setWindowTitle("Grapnel");
  setWindowIcon(logo());
  setAcceptDrops(true);
  arrange();
  addCommands();
  if (!restoreGeometry(settings_.geometry)) resize(1366, 860);

  connect(&parts_->document, &Document::opened, this, &MainWindow::showDocument);
  connect(&parts_->jobs, &JobScheduler::failed, this, &MainWindow::showFailure);
  connect(&parts_->lessonPlayer, &LessonPlayer::failed, this, &MainWindow::showFailure);
  // Queued, so that a saved workspace is known to be so.
  connect(
      &parts_->document, &Document::saved, this,
      [this] {
        if (closesOnceWritten_) close();
      },
      Qt::QueuedConnection);
  connect(&parts_->workspace, &WorkspaceController::fileUsed, this,
          [this](const QString& path) { settings_.addRecentFile(path); });
  connect(&parts_->lessonPlayer, &LessonPlayer::teachingChanged, this, &MainWindow::showLesson);
  connect(parts_->drawer, &Drawer::opened, this, [this] {
    panels_.at(Command::DrawerPanel)->show();
    // Once the panel has learnt that it may grow.
    QTimer::singleShot(0, this, [this] {
      resizeDocks({panels_.at(Command::DrawerPanel)}, {height() * 38 / 100}, Qt::Vertical);
    });
  });
  connect(parts_->inspector, &Inspector::requested, this, &MainWindow::follow);
  connect(parts_->notices, &Notices::requested, this, &MainWindow::follow);
  connect(&parts_->breakpoints, &BreakpointController::requested, this, &MainWindow::follow);
  connect(&parts_->findings, &FindingsController::requested, this, &MainWindow::follow);
  connect(start_, &StartPage::requested, this, &MainWindow::follow);
  connect(start_, &StartPage::commandRequested, &parts_->commands, &CommandActions::run);
}

// The views refer to the other parts, so they go first.
MainWindow::~MainWindow() {
  while (auto* child = findChild<QWidget*>({}, Qt::FindDirectChildrenOnly)) delete child;
}

void MainWindow::arrange() {
  auto* centre = new QWidget;
  auto* column = new QVBoxLayout(centre);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(parts_->notices);
  column->addWidget(parts_->graph, 1);
  column->addWidget(&parts_->presentation.caption());
  column->addWidget(parts_->transport);
  start_ = new StartPage;
  start_->setRecentFiles(settings_.recentFiles);
  start_->gallery().setPage(galleryPage);
  pages_ = new QStackedWidget;
  pages_->addWidget(start_);
  pages_->addWidget(centre);
  setCentralWidget(pages_);
  setStatusBar(parts_->status);

  toolBar_ = addToolBar("Tools");
  toolBar_->setObjectName("tools");
  toolBar_->setMovable(false);
  toolBar_->setIconSize({18, 18});
  toolBar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolBar_->hide();
  setContextMenuPolicy(Qt::NoContextMenu);

  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  panels_ = {
      {Command::StepsPanel, addPanel("Steps", parts_->timeline, Qt::LeftDockWidgetArea)},
      {Command::InspectorPanel, addPanel("Inspector", parts_->inspector, Qt::RightDockWidgetArea)},
      {Command::DrawerPanel,
       addPanel("Findings and Lab", parts_->drawer, Qt::BottomDockWidgetArea)}};
  setPanelsMovable(false);
  lesson_ = addPanel("Lesson", &parts_->lessonPlayer.panel(), Qt::LeftDockWidgetArea);
  lesson_->setTitleBarWidget(new QWidget);
}

void MainWindow::addCommands() {
  const CommandActions& commands = parts_->commands;
  connect(&commands, &CommandActions::triggered, this, &MainWindow::carryOut);
  // So that their keys work while a presentation hides the menus.
  for (const CommandInfo& info : allCommands()) addAction(commands[info.command]);

  const auto menus = fillMenuBar(*menuBar(), commands);
  auto* recent = new QMenu("Open Recent", this);
  menus.at(CommandInfo::Menu::File)->insertMenu(commands[Command::Reload], recent);
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : std::as_const(settings_.recentFiles))
      recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { openFile(path); });
  });

  addToolButtons(*toolBar_, commands);
  toolBar_->addWidget(parts_->pipelineBar);
  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  toolBar_->addWidget(gap);
  parts_->search->setMaximumWidth(420);
  toolBar_->addWidget(parts_->search);

  trackCommandStates(*menus.at(CommandInfo::Menu::View));
}

// Which commands are enabled, and which switches are on.
void MainWindow::trackCommandStates(const QMenu& viewMenu) {
  using Need = CommandInfo::Need;
  const CommandActions& commands = parts_->commands;
  const Document& document = parts_->document;
  const Navigator& navigator = parts_->navigator;
  connect(&document, &Document::opened, this, [&] {
    commands.setMet(Need::Model, true);
    commands.setMet(Need::Pipeline, !document.isComparison());
    commands[Command::IgnoreDevices]->setChecked(document.request().comparing.ignoresDevices);
    commands[Command::IgnoreHints]->setChecked(document.request().comparing.ignoresHints);
  });
  connect(&document, &Document::optimized, this,
          [&] { commands.setMet(Need::Steps, document.optimization()->history.size() > 0); });
  connect(&parts_->presentation, &PresentationMode::changed, this, [&](bool presenting) {
    commands.setMet(Need::Presentation, presenting);
    commands[Command::Present]->setChecked(presenting);
  });
  const auto showFolding = [&] {
    const Diagram* diagram = navigator.scene().diagram.get();
    commands[Command::Groups]->setChecked(diagram &&
                                          diagram->folding().mode == Folding::Mode::Grouped);
    commands[Command::Neighbourhood]->setChecked(diagram && !diagram->folding().only.empty());
  };
  connect(&navigator, &Navigator::sceneChanged, this, showFolding);
  connect(&viewMenu, &QMenu::aboutToShow, this, showFolding);
  for (const auto& [command, panel] : panels_)
    connect(panel->toggleViewAction(), &QAction::toggled, commands[command], &QAction::setChecked);
  commands[Command::DarkTheme]->setChecked(settings_.dark);
}

QDockWidget* MainWindow::addPanel(const QString& title, QWidget* content, Qt::DockWidgetArea area) {
  auto* panel = new QDockWidget(title);
  panel->setObjectName(title);
  panel->setWidget(content);
  addDockWidget(area, panel);
  panel->hide();
  return panel;
}

void MainWindow::setPanelsMovable(bool movable) {
  for (const auto& [command, panel] : panels_) {
    const std::unique_ptr<QWidget> blank(panel->titleBarWidget());
    panel->setTitleBarWidget(movable ? nullptr : new QWidget);
  }
}

void MainWindow::showFailure(const QString& message) {
  closesOnceWritten_ = false;
  showError(*this, message);
}

void MainWindow::showDocument() {
  const Document& document = parts_->document;
  const ModelRequest& request = document.request();
  const auto brief = [](const std::string& path) {
    const QFileInfo file(QDir::cleanPath(qt(path)));
    return file.absoluteDir().dirName() + "/" + file.fileName();
  };
  setWindowTitle((request.path.empty() ? "Example: " + qt(request.example) : brief(request.path)) +
                 (request.other.empty() ? "" : " → " + brief(request.other)) + " – Grapnel");
  if (!request.path.empty()) settings_.addRecentFile(qt(request.path));
  parts_->graph->canvas().setFocus();

  if (pages_->currentWidget() != start_) return;
  pages_->setCurrentIndex(1);
  toolBar_->show();
  if (!restoreState(settings_.panels, Settings::kVersion)) {
    for (const auto& [command, panel] : panels_) panel->show();
    resizeDocks({panels_.at(Command::StepsPanel), panels_.at(Command::InspectorPanel)},
                {std::max(width() / 7, 240), std::max(width() / 5, 350)}, Qt::Horizontal);
  }
  if (parts_->lessonPlayer.isTeaching()) showLesson(true);
}

// A lesson takes the place of the list of steps, and the whole height.
void MainWindow::showLesson(bool teaching) {
  if (pages_->currentWidget() == start_) return;
  lesson_->setVisible(teaching);
  setCorner(Qt::BottomLeftCorner, teaching ? Qt::LeftDockWidgetArea : Qt::BottomDockWidgetArea);
  if (!parts_->presentation.isPresenting()) panels_.at(Command::StepsPanel)->setVisible(!teaching);
}

void MainWindow::open(const ModelRequest& request, const Pipeline& pipeline) {
  parts_->workspace.whenSafe([this, request, pipeline] {
    const QString path = qt(request.path);
    if (path.endsWith(Lesson::kEnding)) {
      try {
        parts_->lessonPlayer.start(readLesson(path));
      } catch (const Error& error) {
        showError(*this, error.what());
      }
      return;
    }
    parts_->lessonPlayer.stop();
    if (path.endsWith(Workspace::kEnding)) return parts_->workspace.open(path);
    parts_->document.open(request, pipeline, [this, request] {
      if (request.other.empty()) return;
      const History& history = parts_->document.optimization()->history;
      const bool renamesFirst = history.size() > 1 && history.step(1).rule == kRenameRule;
      parts_->navigator.showRange(StepRange::step(std::min(history.size(), renamesFirst ? 2 : 1)));
      if (!parts_->commands[Command::SideBySide]->isChecked())
        parts_->commands.run(Command::SideBySide);
    });
  });
}

// What names nodes is of no use for another model.
void MainWindow::openFile(const QString& path) {
  const Document& document = parts_->document;
  const Pipeline last = document.request().example.empty() ? document.pipeline() : Pipeline();
  open({.path = path.toStdString()}, {.passes = last.then.empty() ? last.passes : std::nullopt,
                                      .target = last.target,
                                      .layout = last.layout,
                                      .fuseTraining = last.fuseTraining});
}

void MainWindow::browse(const QString& title, const QStringList& filters) {
  askToOpen(*this, title, settings_.recentFiles.value(0), filters,
            [this](const QString& path) { openFile(path); });
}

void MainWindow::browseToCompare() {
  const Document& document = parts_->document;
  askToOpen(*this, "Compare With", qt(document.request().path), modelFilters(),
            [this, &document](const QString& path) {
              ModelRequest request = document.request();
              request.other = path.toStdString();
              open(request, document.pipeline());
            });
}

void MainWindow::setComparing(bool CompareOptions::* option, bool on) {
  ModelRequest request = parts_->document.request();
  request.comparing.*option = on;
  parts_->workspace.reopen(request);
}

void MainWindow::showGallery() {
  Sheet& sheet = showSheet(*this, "Lessons and Examples", galleryPage());
  connect(&sheet, &Sheet::requested, this, &MainWindow::follow);
  connect(&sheet, &Sheet::requested, sheet.window(), &QWidget::close);
}

void MainWindow::setDark(bool dark) {
  settings_.dark = dark;
  setDarkTheme(dark);
  tintToolButtons(parts_->commands);
  start_->gallery().setPage(galleryPage);
  parts_->redraw();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!droppedFile(*event).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) { openFile(droppedFile(*event)); }

void MainWindow::closeEvent(QCloseEvent* event) {
  closesOnceWritten_ = parts_->document.isWriting();
  if (closesOnceWritten_) return event->ignore();
  if (!mayClose_ && parts_->workspace.hasUnsavedWork()) {
    event->ignore();
    return parts_->workspace.whenSafe([this] {
      mayClose_ = true;
      close();
    });
  }
  parts_->presentation.setPresenting(false);
  parts_->lessonPlayer.stop();
  settings_.geometry = saveGeometry();
  if (pages_->currentWidget() != start_) settings_.panels = saveState(Settings::kVersion);
  settings_.store();
}

}  // namespace grapnel
