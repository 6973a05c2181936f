#pragma once

#include "app/lesson.h"
#include "app/window/job.h"

namespace grapnel {

class Document;
class LessonPanel;
class Navigator;
class Stage;

// Holds the open lesson, turns its pages, and checks its exercises.
class LessonPlayer : public QObject {
  Q_OBJECT
 public:
  LessonPlayer(JobScheduler& jobs, Document& document, Navigator& navigator, Stage& stage);

  LessonPanel& panel() const { return *panel_; }
  bool isTeaching() const { return !lesson_.pages.empty(); }
  const Lesson& lesson() const { return lesson_; }
  // Counted from 0.
  int page() const { return page_; }

  void start(Lesson lesson);
  // Takes a changed lesson, and leaves the window as it is. With no pages, the lesson ends.
  void revise(Lesson lesson, int page);
  // It goes no further than the first and the last page.
  void turn(int by);
  void turnTo(int page);
  void stop() { revise({}, 0); }

 signals:
  void teachingChanged(bool teaching);
  // Another page is the current one, or the lesson has been revised.
  void changed();

 private:
  void checkExercise();

  Document& document_;
  Stage& stage_;
  LessonPanel* panel_;
  Lesson lesson_;
  int page_ = 0;
  // The page's exercise has been checked once, so any new steps are the student's.
  bool isChecked_ = false;
  Job checking_;
};

}  // namespace grapnel
