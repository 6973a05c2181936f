#pragma once

#include <QObject>

#include "views/command.h"

class QLabel;
class QMainWindow;

namespace grapnel {

class Document;
class LessonPlayer;
class Navigator;

// Full screen and large type, with the step's reason as a caption. A clicker's keys move through
// the steps, or through the lesson if one is under way.
class PresentationMode : public QObject {
  Q_OBJECT
 public:
  static constexpr double kMagnification = 1.6;

  PresentationMode(QMainWindow& window, const Document& document, const Navigator& navigator,
                   QWidget& inspector, QWidget& drawer, LessonPlayer& lessonPlayer);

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
  void sizeType();
  void showCaption();

  QMainWindow& window_;
  const Document& document_;
  const Navigator& navigator_;
  QWidget& inspector_;
  QWidget& drawer_;
  LessonPlayer& lessonPlayer_;
  QLabel* caption_;
  bool presenting_ = false;
};

}  // namespace grapnel
