#pragma once

#include <QObject>
#include <QPointer>

class QLabel;
class QMainWindow;

namespace grapnel {

class LessonPlayer;
class Workbench;

// Full screen and large type, with the step's reason as a caption. A clicker's keys move through
// the steps, or through the lesson if one is under way.
class PresentationMode : public QObject {
  Q_OBJECT
 public:
  PresentationMode(QMainWindow& window, Workbench& bench, LessonPlayer& lessonPlayer);

  QLabel& caption() const { return *caption_; }
  bool isPresenting() const { return presenting_; }
  void setPresenting(bool presenting);
  void advance(int by);

 signals:
  void changed(bool presenting);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void showCaption();

  QMainWindow& window_;
  Workbench& bench_;
  LessonPlayer& lessonPlayer_;
  QLabel* caption_;
  bool presenting_ = false;
  QList<QWidget*> hidden_;
};

}  // namespace grapnel
