#pragma once

#include <QObject>
#include <map>
#include <set>

#include "views/command.h"

class QDockWidget;
class QMainWindow;

namespace grapnel {

class CommandActions;
class Drawer;

// Decides which panels show around the canvas. Some step aside for a lesson, a presentation or the
// drawer on a small screen, and come back afterwards. The user can always call one back.
class PanelLayout : public QObject {
  Q_OBJECT
 public:
  struct Contents {
    QWidget& canvas;
    QWidget& steps;
    QWidget& inspector;
    Drawer& drawer;
    QWidget& lesson;
    QWidget& editor;
  };

  PanelLayout(QMainWindow& window, const CommandActions& commands, const Contents& contents);

  // Until then, none shows. `stored` is what `state` gave in an earlier run, or is empty.
  void start(const QByteArray& stored);
  // As the user has arranged them.
  QByteArray state();
  void toggle(Command panel);
  void setMovable(bool movable);

  void setTeaching(bool teaching);
  void setEditing(bool editing);
  void setPresenting(bool presenting);
  // As a page of a lesson asks.
  void setInspectorShown(bool shown);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  QDockWidget* add(const QString& title, QWidget& content, Qt::DockWidgetArea area);
  void putAside(QDockWidget* panel, bool aside);
  bool isCrowded() const;
  void openDrawer();
  void sizeSides();
  void sizeDrawer();
  void update();

  QMainWindow& window_;
  QWidget& canvas_;
  Drawer& drawer_;
  // By the command that shows and hides each.
  std::map<Command, QDockWidget*> panels_;
  QDockWidget* lesson_;
  QDockWidget* editor_;
  // Those that are hidden, but not by the user.
  std::set<QDockWidget*> aside_;
  // From before a presentation widened it.
  int inspectorWidth_ = 0;
  // The height that it last gave the drawer. Any other is the user's choice.
  int drawerHeight_ = 0;
  bool started_ = false;
  bool teaching_ = false;
  bool editing_ = false;
  bool presenting_ = false;
  bool wasCrowded_ = false;
};

}  // namespace grapnel
