#pragma once

#include <QObject>

#include "views/overlay.h"

namespace grapnel {

class Document;
class GraphView;
class Navigator;
class StatusBar;
struct Profile;

// Keeps the drawing up with the navigator: its scene, its colours and how it is folded.
class CanvasController : public QObject {
 public:
  CanvasController(const Document& document, Navigator& navigator, Overlay& overlay,
                   GraphView& graph, StatusBar& status);

  void colorByTimes(NodeValues milliseconds);
  void colorByProfile(const Profile& profile);
  // With none, the nodes get their usual colours back.
  void colorByErrors(NodeValues errors);
  // They replace all earlier ones.
  void setTags(Tags tags);
  // To be called when the theme has changed.
  void recolor();
  void setControlEdgesShown(bool shown);
  // An empty note takes the node's note away.
  void setNote(const std::string& node, const std::string& note);
  void toggleNeighbourhood();

 private:
  void takeTimings();
  void forgetValues();
  void showSelection();
  void showTags();
  void enterCallee(NodeId caller);

  const Document& document_;
  Navigator& navigator_;
  Overlay& overlay_;
  GraphView& graph_;
  StatusBar& status_;
  NodeValues times_;
  // The graph that was on show when they were taken.
  Graph timed_;
  NodeValues errors_;
  Tags tags_;
  // What an engine put beside each node. They show with its times.
  Tags insertedOps_;
};

}  // namespace grapnel
