#include "app/window/main_window.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QMimeData>

#include "app/gallery/gallery.h"
#include "app/window/workbench.h"
#include "views/icons.h"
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
  workbench_ = std::make_unique<Workbench>(*this);
  setWindowTitle("Grapnel");
  setWindowIcon(logo());
  setAcceptDrops(true);
  arrange();
  addMenus();
  if (!restoreGeometry(settings_.geometry)) resize(1366, 860);

  connect(&workbench_->document, &Document::opened, this, &MainWindow::showDocument);
  connect(workbench_.get(), &Workbench::failed, this, &MainWindow::showError);
  connect(workbench_->drawer, &Drawer::opened, this, [this] {
    panels_.back()->show();
    // Once the panel has learnt that it may grow.
    QTimer::singleShot(
        0, this, [this] { resizeDocks({panels_.back()}, {height() * 3 / 10}, Qt::Vertical); });
  });
  connect(start_, &StartPage::browseRequested, this, &MainWindow::browse);
  connect(start_, &StartPage::exampleRequested, this, &MainWindow::openExample);
  connect(start_, &StartPage::fileRequested, this, &MainWindow::openFile);
}

// The views refer to the workbench, so they go first.
MainWindow::~MainWindow() {
  while (auto* child = findChild<QWidget*>({}, Qt::FindDirectChildrenOnly)) delete child;
}

void MainWindow::arrange() {
  auto* centre = new QWidget;
  auto* column = new QVBoxLayout(centre);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(workbench_->graph, 1);
  column->addWidget(workbench_->transport);
  start_ = new StartPage;
  start_->setRecentFiles(settings_.recentFiles);
  pages_ = new QStackedWidget;
  pages_->addWidget(start_);
  pages_->addWidget(centre);
  setCentralWidget(pages_);
  setStatusBar(workbench_->status);

  toolBar_ = addToolBar("Tools");
  toolBar_->setObjectName("tools");
  toolBar_->setMovable(false);
  toolBar_->setIconSize({18, 18});
  toolBar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolBar_->hide();
  setContextMenuPolicy(Qt::NoContextMenu);

  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  panels_ = {addPanel("Steps", workbench_->timeline, Qt::LeftDockWidgetArea),
             addPanel("Inspector", workbench_->inspector, Qt::RightDockWidgetArea),
             addPanel("Reasons and Timing", workbench_->drawer, Qt::BottomDockWidgetArea)};
  setPanelsMovable(false);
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
  for (QDockWidget* panel : std::as_const(panels_)) {
    const std::unique_ptr<QWidget> blank(panel->titleBarWidget());
    panel->setTitleBarWidget(movable ? nullptr : new QWidget);
  }
}

void MainWindow::showDocument() {
  const QString path = qt(workbench_->document.request().path);
  const QFileInfo file(path);
  setWindowTitle(
      (path.isEmpty() ? "Example" : file.absoluteDir().dirName() + "/" + file.fileName()) +
      " – Grapnel");
  if (!path.isEmpty()) settings_.addRecentFile(path);
  workbench_->graph->canvas().setFocus();
  if (pages_->currentWidget() != start_) return;

  pages_->setCurrentIndex(1);
  toolBar_->show();
  for (QAction* command : std::as_const(modelCommands_)) command->setEnabled(true);
  if (restoreState(settings_.panels, Settings::kVersion)) return;
  for (QDockWidget* panel : std::as_const(panels_)) panel->show();
  resizeDocks({panels_[0], panels_[1]}, {std::max(width() / 7, 240), std::max(width() / 5, 350)},
              Qt::Horizontal);
}

void MainWindow::showError(const QString& message) {
  auto* box = new QMessageBox(QMessageBox::Warning, "Grapnel", message, QMessageBox::Ok, this);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

void MainWindow::open(const ModelRequest& request, const Pipeline& pipeline) {
  workbench_->document.open(request, pipeline);
}

void MainWindow::openExample() {
  const Example& example = findExample(kFirstExample);
  open({.example = example.name}, example.pipeline);
}

// What names nodes is of no use for another model.
void MainWindow::openFile(const QString& path) {
  const Pipeline& last = workbench_->document.pipeline();
  open({.path = path.toStdString()}, {.passes = last.passes,
                                      .target = last.target,
                                      .layout = last.layout,
                                      .fuseTraining = last.fuseTraining});
}

void MainWindow::browse() {
  auto* dialog =
      new QFileDialog(this, "Open a Model", QFileInfo(settings_.recentFiles.value(0)).path(),
                      "TensorFlow models (*.pb *.pbtxt *.meta);;All files (*)");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(QFileDialog::ExistingFile);
  connect(dialog, &QFileDialog::fileSelected, this, &MainWindow::openFile);
  dialog->open();
}

void MainWindow::setDark(bool dark) {
  settings_.dark = dark;
  setDarkTheme(dark);
  for (QAction* action : toolBar_->actions())
    if (!action->icon().isNull()) action->setIcon(icon(action->objectName()));
  workbench_->redraw();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!droppedFile(*event).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) { openFile(droppedFile(*event)); }

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
  settings_.geometry = saveGeometry();
  if (pages_->currentWidget() != start_) settings_.panels = saveState(Settings::kVersion);
  settings_.store();
}

}  // namespace grapnel
