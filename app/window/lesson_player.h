#pragma once

#include <QObject>

#include "app/lesson.h"

namespace grapnel {

class LessonPanel;
class Workbench;

// Plays a lesson in the window.
class LessonPlayer : public QObject {
  Q_OBJECT
 public:
  explicit LessonPlayer(Workbench& bench);

  LessonPanel& panel() const { return *panel_; }
  bool isTeaching() const { return !lesson_.pages.empty(); }
  void start(Lesson lesson);
  // Past the last page, the lesson ends.
  void turn(int by);
  void stop();

 signals:
  void teachingChanged(bool teaching);

 private:
  void showPage();
  void arrange(const LessonPage& page);

  Workbench& bench_;
  LessonPanel* panel_;
  Lesson lesson_;
  int page_ = 0;
};

}  // namespace grapnel
