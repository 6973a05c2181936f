#pragma once

#include <QPointer>
#include <QTimer>

#include "app/lesson.h"
#include "views/slides/slide.h"

class QProgressDialog;

namespace grapnel {

class Document;
class Exports;
class JobScheduler;
class Navigator;
class Stage;

// Exports pages as a web page or an animation. The window shows each in turn, so that the file has
// what a class would see, measurements included, and then goes back to where it was.
class SlideExport : public QObject {
  Q_OBJECT
 public:
  SlideExport(QWidget& window, const JobScheduler& jobs, const Document& document,
              const Navigator& navigator, Stage& stage, Exports& exports);

  void lesson(const Lesson& lesson);
  // One page for each step of a range, which it asks for together with the file.
  void steps();
  bool isRecording() const { return !lesson_.pages.empty(); }

 private:
  Lesson lessonOfSteps(int first, int last) const;
  void record(Lesson lesson, const QString& what, const QString& path);
  void showNext();
  void poll();
  void write();
  void stop();

  QWidget& window_;
  const JobScheduler& jobs_;
  const Document& document_;
  const Navigator& navigator_;
  Stage& stage_;
  Exports& exports_;

  Lesson lesson_;
  QString what_;
  QString path_;
  std::vector<ShownPage> slides_;
  LessonPage origin_;
  QTimer timer_;
  // How often in a row the window has been found at rest.
  int rests_ = 0;
  QPointer<QProgressDialog> dialog_;
};

}  // namespace grapnel
