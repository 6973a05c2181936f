#pragma once

#include <QObject>

#include "views/overlay.h"

namespace grapnel {

class Document;
class GraphView;
class Navigator;
class StatusBar;

// Keeps the drawing up with the navigator: its scene, its colours and how it is folded.
class CanvasController : public QObject {
 public:
  CanvasController(const Document& document, Navigator& navigator, Overlay& overlay,
                   GraphView& graph, StatusBar& status);

  void colorByTimes(std::map<NodeId, double> milliseconds);
  // To be called when the theme has changed.
  void recolor();
  void setControlEdgesShown(bool shown);
  // An empty note takes the node's note away.
  void setNote(const std::string& node, const std::string& note);
  void toggleNeighbourhood();

 private:
  void takeTimings();
  void showSelection();
  void enterCallee(NodeId caller);

  const Document& document_;
  Navigator& navigator_;
  Overlay& overlay_;
  GraphView& graph_;
  StatusBar& status_;
  std::map<NodeId, double> times_;
};

}  // namespace grapnel
