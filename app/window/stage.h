#pragma once

#include <QObject>

#include "app/lesson.h"
#include "views/slides/slide.h"

namespace grapnel {

class CommandActions;
class Document;
class Drawer;
class GraphView;
class Inspector;
class Navigator;
class Notices;
class StatusBar;

// Turns what the window shows into a page of a lesson, and a page into what the window shows.
class Stage : public QObject {
  Q_OBJECT
 public:
  Stage(Document& document, Navigator& navigator, const Overlay& overlay, GraphView& graph,
        Inspector& inspector, Drawer& drawer, StatusBar& status, Notices& notices,
        const CommandActions& commands);

  // Whether the window shows something that can be recorded.
  bool isReady() const;
  // With a draft of its story.
  LessonPage record() const;
  void show(const LessonPage& page);
  // While it waits for the drawing that a page has asked for.
  bool isArranging() const { return onceSettled_ != nullptr; }
  // What is on show, with the panels that the page points at.
  ShownPage slideOf(const LessonPage& page) const;
  // A small picture of the canvas, as a PNG file's bytes.
  QByteArray thumbnail() const;
  // How much larger than a page says the drawing is, as on a projector.
  void setMagnification(double factor);

 signals:
  void aboutToShow();
  void inspectorWanted(bool shown);
  // All of a page is on show, and its commands have started.
  void arranged();
  void failed(const QString& message);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  bool holdsModelOf(const LessonPage& page) const;
  void showSteps(const LessonPage& page);
  void showNodes(const LessonPage& page);
  void finish(const LessonPage& page);
  void whenSettled(const LessonPage& page, void (Stage::*step)(const LessonPage&));
  void proceed();
  void attempt(const std::function<void()>& work);
  void frame();
  bool isFramed() const;
  Shot shot() const;

  // What the camera is to show, at whatever size the canvas has, until the user moves it.
  struct Subject {
    std::shared_ptr<const Diagram> diagram;
    // Unset for the first view.
    std::optional<QRectF> area;
    double zoom = 1;
    // It is enough that it is in view, so the camera may keep still from one step to the next.
    bool staysNear = false;
    Camera camera;
  };

  Document& document_;
  Navigator& navigator_;
  const Overlay& overlay_;
  GraphView& graph_;
  Inspector& inspector_;
  Drawer& drawer_;
  StatusBar& status_;
  Notices& notices_;
  const CommandActions& commands_;
  std::function<void()> onceSettled_;
  Subject subject_;
  double magnification_ = 1;
};

}  // namespace grapnel
