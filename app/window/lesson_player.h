#pragma once

#include <QObject>

#include "app/lesson.h"

namespace grapnel {

class Document;
class Drawer;
class Inspector;
class LessonPanel;
class Navigator;

// Plays a lesson in the window.
class LessonPlayer : public QObject {
  Q_OBJECT
 public:
  LessonPlayer(Document& document, Navigator& navigator, Drawer& drawer, Inspector& inspector);

  LessonPanel& panel() const { return *panel_; }
  bool isTeaching() const { return !lesson_.pages.empty(); }
  bool showsInspector() const { return isTeaching() && lesson_.pages[page_].showsInspector; }
  void start(Lesson lesson);
  // Past the last page, the lesson ends.
  void turn(int by);
  void stop();

 signals:
  void teachingChanged(bool teaching);
  void pageShown();
  void commandRequested(grapnel::Command command);
  void failed(const QString& message);

 private:
  void showPage();
  void arrange(const LessonPage& page);
  // Once the navigator shows what was last asked for.
  void runWhenSettled(Command command);

  Document& document_;
  Navigator& navigator_;
  Drawer& drawer_;
  Inspector& inspector_;
  LessonPanel* panel_;
  Lesson lesson_;
  int page_ = 0;
};

}  // namespace grapnel
