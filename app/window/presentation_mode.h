#pragma once

#include <QObject>

#include "views/command.h"

class QLabel;
class QMainWindow;

namespace grapnel {

class Canvas;
class Document;
class Drawer;
class LessonPlayer;
class Navigator;

// Full screen and large type, with the step's reason as a caption. A clicker's keys move through
// the steps, or through the lesson if one is under way.
class PresentationMode : public QObject {
  Q_OBJECT
 public:
  PresentationMode(QMainWindow& window, const Document& document, const Navigator& navigator,
                   Canvas& canvas, QWidget& inspector, Drawer& drawer, LessonPlayer& lessonPlayer);

  QLabel& caption() const { return *caption_; }
  bool isPresenting() const { return presenting_; }
  void setPresenting(bool presenting);
  void advance(int by);

 signals:
  void changed(bool presenting);
  void commandRequested(grapnel::Command command);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void showCaption();
  void showPanelsOfLesson();

  QMainWindow& window_;
  const Document& document_;
  const Navigator& navigator_;
  Canvas& canvas_;
  QWidget& inspector_;
  Drawer& drawer_;
  LessonPlayer& lessonPlayer_;
  QLabel* caption_;
  bool presenting_ = false;
  QList<QWidget*> hidden_;
};

}  // namespace grapnel
