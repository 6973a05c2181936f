#include "app/window/workbench.h"

#include <QBoxLayout>
#include <QDir>
#include <QMenu>
#include <QStackedWidget>

#include "app/window/dialogs.h"
#include "app/window/gallery_page.h"
#include "app/window/menus.h"
#include "app/window/settings.h"
#include "app/window/window_parts.h"
#include "kernels/error.h"
#include "views/panels/start_page.h"
#include "views/text.h"

namespace grapnel {

Workbench::Workbench(Settings& settings)
    : settings_(settings), parts_(std::make_unique<WindowParts>(*this, settings)) {
  arrange();
  addCommands();

  connect(&parts_->document, &Document::opened, this, &Workbench::showDocument);
  connect(&parts_->jobs, &JobScheduler::failed, this, &Workbench::failed);
  connect(&parts_->stage, &Stage::failed, this, &Workbench::failed);
  connect(this, &Workbench::failed, this, [this] {
    closeOnceWritten_ = nullptr;
    if (!hasModel()) parts_->lessonPlayer.stop();
  });
  // Queued, so that a saved workspace is known to be so.
  connect(
      &parts_->document, &Document::saved, this,
      [this] {
        if (closeOnceWritten_) whenClosable(std::exchange(closeOnceWritten_, nullptr));
      },
      Qt::QueuedConnection);
  connect(&parts_->workspace, &WorkspaceController::fileUsed, this,
          [this](const QString& path) { settings_.addRecentFile(path); });
  connect(&parts_->lessonAuthor, &LessonAuthor::fileUsed, this,
          [this](const QString& path, const QByteArray& picture) {
            settings_.addRecentFile(path);
            settings_.setPicture(path, picture);
          });
  // Once it is known whether the tab was made to open something.
  QTimer::singleShot(0, this, &Workbench::showStartPage);
  connect(&parts_->jobs, &JobScheduler::progressed, this, &Workbench::showStartPage,
          Qt::QueuedConnection);
  connect(parts_->inspector, &Inspector::requested, this, &Workbench::follow);
  connect(parts_->notices, &Notices::requested, this, &Workbench::follow);
  connect(parts_->notices, &Notices::detailsRequested, this,
          [this](const QString& markup) { showSheet(*this, "Details", markup); });
  connect(&parts_->breakpoints, &BreakpointController::requested, this, &Workbench::follow);
  connect(&parts_->findings, &FindingsController::requested, this, &Workbench::follow);
  connect(start_, &StartPage::requested, this, &Workbench::follow);
  connect(start_, &StartPage::commandRequested, &parts_->commands, &CommandActions::run);
}

// The views refer to the other parts, so they go first.
Workbench::~Workbench() {
  while (auto* child = findChild<QWidget*>({}, Qt::FindDirectChildrenOnly)) delete child;
}

void Workbench::arrange() {
  auto* centre = new QWidget;
  auto* column = new QVBoxLayout(centre);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(parts_->notices);
  column->addWidget(parts_->graph, 1);
  column->addWidget(&parts_->presentation.caption());
  column->addWidget(parts_->transport);
  start_ = new StartPage([this] { return startShelves(settings_); }, galleryPage);
  pages_ = new QStackedWidget;
  pages_->addWidget(start_);
  pages_->addWidget(centre);
  setCentralWidget(pages_);
  setStatusBar(parts_->status);

  toolBar_ = addToolBar("Tools");
  toolBar_->setObjectName("tools");
  toolBar_->setMovable(false);
  toolBar_->setContentsMargins(4, 0, 4, 0);
  toolBar_->setIconSize({18, 18});
  toolBar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolBar_->hide();
  setContextMenuPolicy(Qt::NoContextMenu);
}

void Workbench::addCommands() {
  const CommandActions& commands = parts_->commands;
  connect(&commands, &CommandActions::triggered, this, &Workbench::carryOut);
  // So that their keys work while a presentation hides the menus.
  for (const CommandInfo& info : allCommands()) addAction(commands[info.command]);

  const auto menus = makeMenus(*this, commands);
  for (const auto& [kind, menu] : menus) menus_ << menu->menuAction();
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
void Workbench::trackCommandStates(const QMenu& viewMenu) {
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
  const auto showEdits = [&] {
    commands.setMet(Need::Edits, !document.pipeline().edits.empty());
    commands.setMet(Need::UndoneEdits, parts_->edits.canRedo());
  };
  connect(&document, &Document::opened, this, showEdits);
  connect(&document, &Document::finished, this, showEdits);
  connect(&parts_->presentation, &PresentationMode::changed, this, [&](bool presenting) {
    commands.setMet(Need::Presentation, presenting);
    commands[Command::Present]->setChecked(presenting);
  });
  const auto showFolding = [&] {
    const Diagram* diagram = navigator.scene().diagram.get();
    commands[Command::GroupByScope]->setChecked(diagram &&
                                                diagram->folding().mode == Folding::Mode::Grouped);
    commands[Command::BoxComposites]->setChecked(diagram && diagram->folding().boxesComposites);
    commands[Command::Neighbourhood]->setChecked(diagram && !diagram->folding().only.empty());
  };
  connect(&navigator, &Navigator::sceneChanged, this, showFolding);
  connect(&viewMenu, &QMenu::aboutToShow, this, showFolding);
  const auto showLesson = [&] {
    commands.setMet(Need::Lesson, parts_->lessonPlayer.isTeaching() && document.optimization());
  };
  connect(&parts_->lessonPlayer, &LessonPlayer::teachingChanged, this, showLesson);
  connect(&document, &Document::opened, this, showLesson);
  commands[Command::DarkTheme]->setChecked(settings_.dark);
}

void Workbench::showStartPage() {
  if (!hasModel() && start_->count() == 0 && !parts_->jobs.busyJob()) start_->showCards();
}

void Workbench::showDocument() {
  const Document& document = parts_->document;
  const ModelRequest& request = document.request();
  const auto brief = [](const std::string& path) {
    const QFileInfo file(QDir::cleanPath(qt(path)));
    return file.absoluteDir().dirName() + "/" + file.fileName();
  };
  setWindowTitle((request.path.empty() ? "Example: " + qt(request.example) : brief(request.path)) +
                 (request.other.empty() ? "" : " → " + brief(request.other)));
  if (!request.path.empty()) settings_.addRecentFile(qt(request.path));
  if (isVisible()) parts_->graph->canvas().setFocus();

  if (hasModel()) return;
  pages_->setCurrentIndex(1);
  toolBar_->show();
  parts_->panels.start(settings_.panels);
}

EarlyModel Workbench::loadEarly(const ModelRequest& request) {
  if (request.path.empty() || qt(request.path).endsWith(Lesson::kEnding) ||
      qt(request.path).endsWith(Workspace::kEnding) || isComparison(request))
    return {};
  return std::async(std::launch::async, loadModel, request);
}

void Workbench::open(const ModelRequest& request, const Pipeline& pipeline,
                     const EarlyModel& early) {
  const QString path = qt(request.path);
  if (path.endsWith(Lesson::kEnding)) {
    try {
      parts_->lessonAuthor.open(path);
    } catch (const Error& error) {
      emit failed(error.what());
    }
    return;
  }
  if (path.endsWith(Workspace::kEnding)) return parts_->workspace.open(request.path);
  const auto showComparison = [this, request] {
    if (request.other.empty()) return;
    const History& history = parts_->document.optimization()->history;
    const bool renamesFirst = history.size() > 1 && history.step(1).rule == kRenameRule;
    parts_->navigator.showRange(StepRange::step(std::min(history.size(), renamesFirst ? 2 : 1)));
    parts_->commands.run(Command::SideBySide);
  };
  parts_->document.open(request, pipeline, showComparison, nullptr, early);
}

// Only the machine carries over. Passes and fixes were chosen for one model, and some change the
// numbers.
void Workbench::openFile(const QString& path) {
  const Document& document = parts_->document;
  const Pipeline& last = document.pipeline();
  const bool carries = document.request().example.empty() && last.target.format().empty();
  emit openRequested({.path = path.toStdString()},
                     carries ? Pipeline{.target = last.target, .layout = last.layout} : Pipeline());
}

bool Workbench::hasModel() const { return pages_->currentWidget() != start_; }

bool Workbench::holdsWork() const {
  return parts_->document.isWriting() || parts_->workspace.hasUnsavedWork() ||
         parts_->lessonAuthor.hasUnsavedWork();
}

void Workbench::whenClosable(const std::function<void()>& close) {
  if (!parts_->document.isWriting())
    return parts_->lessonAuthor.whenSafe([this, close] { parts_->workspace.whenSafe(close); });
  closeOnceWritten_ = close;
}

void Workbench::leave() {
  parts_->presentation.setPresenting(false);
  if (!hasModel()) return;
  if (!parts_->lessonPlayer.isTeaching()) settings_.panels = parts_->panels.state();
  const std::string& model = parts_->document.request().path;
  if (model.empty() || !parts_->navigator.isSettled()) return;
  const QByteArray picture = parts_->stage.thumbnail();
  for (const std::string& path : {model, parts_->workspace.path()})
    settings_.setPicture(qt(path), picture);
}

void Workbench::browse(const QString& title, const QStringList& filters) {
  askToOpen(*this, title, settings_.recentFiles.value(0), filters,
            [this](const QString& path) { openFile(path); });
}

void Workbench::browseToCompare() {
  const Document& document = parts_->document;
  askToOpen(*this, "Compare With", qt(document.request().path), modelFilters(),
            [this, &document](const QString& path) {
              ModelRequest request = document.request();
              request.other = path.toStdString();
              emit openRequested(request, {.keep = document.pipeline().keep});
            });
}

void Workbench::setComparing(bool CompareOptions::* option, bool on) {
  ModelRequest request = parts_->document.request();
  request.comparing.*option = on;
  parts_->workspace.reopen(request);
}

void Workbench::redraw() {
  parts_->commands[Command::DarkTheme]->setChecked(settings_.dark);
  tintToolButtons(parts_->commands);
  start_->redraw();
  parts_->redraw();
}

}  // namespace grapnel
