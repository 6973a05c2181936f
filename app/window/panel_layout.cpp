#include "app/window/panel_layout.h"

#include <QDockWidget>
#include <QEvent>
#include <QMainWindow>
#include <QTimer>

#include "app/window/settings.h"
#include "views/command_actions.h"
#include "views/panels/drawer.h"

namespace grapnel {

PanelLayout::PanelLayout(QMainWindow& window, const CommandActions& commands,
                         const Contents& contents)
    : window_(window),
      canvas_(contents.canvas),
      drawer_(contents.drawer),
      panels_{
          {Command::StepsPanel, add("Steps", contents.steps, Qt::LeftDockWidgetArea)},
          {Command::InspectorPanel, add("Inspector", contents.inspector, Qt::RightDockWidgetArea)},
          {Command::DrawerPanel,
           add("Findings and Lab", contents.drawer, Qt::BottomDockWidgetArea)}},
      lesson_(add("Lesson", contents.lesson, Qt::LeftDockWidgetArea)),
      editor_(add("Pages", contents.editor, Qt::LeftDockWidgetArea)) {
  window.setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  window.installEventFilter(this);
  canvas_.installEventFilter(this);
  for (const auto& [command, panel] : panels_)
    connect(panel->toggleViewAction(), &QAction::toggled, commands[command], &QAction::setChecked);
  connect(&drawer_, &Drawer::opened, this, &PanelLayout::openDrawer);
  connect(&drawer_, &Drawer::wasShut, this, &PanelLayout::update);
  connect(&drawer_, &Drawer::wanted, this, [this] {
    if (panels_.at(Command::DrawerPanel)->isHidden()) openDrawer();
  });
}

QDockWidget* PanelLayout::add(const QString& title, QWidget& content, Qt::DockWidgetArea area) {
  auto* panel = new QDockWidget(title);
  panel->setObjectName(title);
  panel->setWidget(&content);
  panel->setTitleBarWidget(new QWidget);
  window_.addDockWidget(area, panel);
  panel->hide();
  return panel;
}

void PanelLayout::start(const QByteArray& stored) {
  if (std::exchange(started_, true)) return;
  if (!window_.restoreState(stored, Settings::kVersion)) {
    for (const auto& [command, panel] : panels_) panel->show();
    sizeSides();
  }
  window_.tabifyDockWidget(panels_.at(Command::StepsPanel), editor_);
  update();
}

void PanelLayout::sizeSides() {
  window_.resizeDocks({panels_.at(Command::StepsPanel), panels_.at(Command::InspectorPanel)},
                      {std::max(window_.width() / 7, 210), std::max(window_.width() / 5, 295)},
                      Qt::Horizontal);
}

QByteArray PanelLayout::state() {
  for (QDockWidget* panel : aside_) panel->show();
  QByteArray state = window_.saveState(Settings::kVersion);
  for (QDockWidget* panel : aside_) panel->hide();
  return state;
}

void PanelLayout::toggle(Command panel) {
  QDockWidget* dock = panels_.at(panel);
  aside_.erase(dock);
  dock->setVisible(dock->isHidden());
  dock->raise();
  if (isCrowded() != wasCrowded_) update();
}

void PanelLayout::setMovable(bool movable) {
  for (const auto& [command, panel] : panels_) {
    const std::unique_ptr<QWidget> blank(panel->titleBarWidget());
    panel->setTitleBarWidget(movable ? nullptr : new QWidget);
  }
}

void PanelLayout::setTeaching(bool teaching) {
  teaching_ = teaching;
  update();
}

void PanelLayout::setEditing(bool editing) {
  const bool begins = editing && !editing_;
  if (std::exchange(editing_, editing) != editing) update();
  if (editing) editor_->raise();
  if (begins) window_.resizeDocks({editor_}, {editor_->sizeHint().width()}, Qt::Horizontal);
}

void PanelLayout::setPresenting(bool presenting) {
  QDockWidget* inspector = panels_.at(Command::InspectorPanel);
  if (presenting) inspectorWidth_ = inspector->width();
  presenting_ = presenting;
  update();
  if (!presenting) window_.resizeDocks({inspector}, {inspectorWidth_}, Qt::Horizontal);
  if (editing_) editor_->raise();
  if (drawer_.isOpen()) sizeDrawer();
}

void PanelLayout::setInspectorShown(bool shown) {
  QDockWidget* inspector = panels_.at(Command::InspectorPanel);
  putAside(inspector, !shown);
  if (shown && started_) inspector->show();
}

void PanelLayout::putAside(QDockWidget* panel, bool aside) {
  if (aside && !panel->isHidden()) {
    aside_.insert(panel);
    panel->hide();
  }
  if (!aside && aside_.erase(panel) > 0) panel->show();
}

// On a laptop's screen, the canvas would be left with a quarter of the window.
bool PanelLayout::isCrowded() const {
  constexpr int kRoomyHeight = 780;
  const QDockWidget* dock = panels_.at(Command::DrawerPanel);
  return drawer_.isOpen() && !dock->isHidden() && !dock->isFloating() &&
         window_.height() < kRoomyHeight;
}

void PanelLayout::openDrawer() {
  aside_.erase(panels_.at(Command::DrawerPanel));
  panels_.at(Command::DrawerPanel)->show();
  if (isCrowded() != wasCrowded_) update();
  sizeDrawer();
}

void PanelLayout::sizeDrawer() {
  // Once the panel has learnt that it may grow.
  QTimer::singleShot(0, this, [this] {
    QDockWidget* dock = panels_.at(Command::DrawerPanel);
    const int whole = window_.window()->height();
    // In a crowded window it makes room for a notice or a row of tabs, as long as rows are left.
    const int spare = dock->height() + canvas_.height() - (whole + 1) / 2;
    drawerHeight_ = isCrowded() && !presenting_ ? std::clamp(spare, whole / 5, whole / 3)
                                                : window_.height() * 38 / 100;
    window_.resizeDocks({dock}, {drawerHeight_}, Qt::Vertical);
  });
}

void PanelLayout::update() {
  if (!started_) return;
  const bool plays = teaching_ && (!editing_ || presenting_);
  const bool edits = editing_ && !presenting_;
  putAside(panels_.at(Command::DrawerPanel), presenting_ && !drawer_.isOpen());
  wasCrowded_ = isCrowded();
  putAside(panels_.at(Command::StepsPanel), plays || presenting_ || (wasCrowded_ && !edits));
  // While a lesson plays, its pages decide.
  if (!plays) putAside(panels_.at(Command::InspectorPanel), presenting_ || wasCrowded_);
  editor_->setVisible(edits);
  lesson_->setVisible(plays);
  window_.setCorner(Qt::BottomLeftCorner,
                    plays || edits ? Qt::LeftDockWidgetArea : Qt::BottomDockWidgetArea);
}

bool PanelLayout::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::Resize) return false;
  if (watched == &window_ && isCrowded() != wasCrowded_) update();
  // Only once all have their sizes can it be told whether the user has moved the divider.
  if (watched == &canvas_ && isCrowded())
    QTimer::singleShot(0, this, [this] {
      if (panels_.at(Command::DrawerPanel)->height() == drawerHeight_) sizeDrawer();
    });
  return false;
}

}  // namespace grapnel
