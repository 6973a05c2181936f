#pragma once

#include <QObject>
#include <QTimer>

#include "app/window/exports.h"
#include "app/window/inspector.h"
#include "app/window/status_bar.h"
#include "core/analysis/reachable.h"
#include "views/canvas/graph_view.h"
#include "views/panels/drawer.h"
#include "views/panels/notices.h"
#include "views/panels/pipeline_bar.h"
#include "views/panels/search_box.h"
#include "views/panels/timeline.h"
#include "views/panels/timing_panel.h"
#include "views/panels/transport.h"
#include "views/panels/why_not.h"

namespace grapnel {

// Makes the views, gives them the document's values, and carries out their requests. The window
// takes the views and arranges them.
class Workbench : public QObject {
  Q_OBJECT

 public:
  explicit Workbench(QWidget& window);

  // Shows the job's progress and its failures.
  void watch(Job& job) const;
  void carryOut(Request request, const QString& value);
  // Runs one of the window's commands once the navigator shows what was last asked for.
  void runWhenSettled(Command command);
  // The model at the current step.
  Model shownModel() const { return history().at(navigator.range().to); }
  void reveal(NodeId node);
  void offerToVerify(const QString& news) const;
  void colorByTimes(std::map<NodeId, double> milliseconds);
  // Goes to the graph that `inline`, `freeze` and `prune` leave.
  void showFlat();
  void showWhyNot() { drawer->openAt(whyNot_); }
  void timeSelection();
  void selectAll();
  void selectReachable(Direction direction);
  void showNeighbourhood();
  void toggleBreakpointsOnSelection();
  void setControlEdgesShown(bool shown);
  void showPanels();
  bool arePanelsDue() const { return panelsDue_.isActive(); }
  // After a change of theme.
  void redraw();

  QWidget& window;
  CommandActions commands;
  Document document;
  Navigator navigator;
  Overlay overlay;
  Exports exports;

  GraphView* const graph;
  Transport* const transport;
  Timeline* const timeline;
  Inspector* const inspector;
  PipelineBar* const pipelineBar;
  SearchBox* const search;
  Drawer* const drawer;
  StatusBar* const status;
  Notices* const notices;

 signals:
  void failed(const QString& message);
  // One that is not for the workbench to carry out.
  void requested(grapnel::Request request, const QString& value);

 private:
  const History& history() const { return document.optimization()->history; }
  void connectDocument();
  void connectNavigator();
  void connectViews();
  void showScene(bool keepPlace);
  void showSelection();
  void showOverlay();
  void recolor();
  void postNotes();
  void select(Selection selection);
  void selectWhere(const std::function<bool(const Node&)>& wanted);
  void enterCallee(NodeId caller);
  void toggleBreakpoint(const Breakpoint& breakpoint);
  std::vector<NodePtr> nodesToTime() const;

  WhyNot* const whyNot_;
  TimingPanel* const timing_;
  Sheet* const breakpoints_;
  // The canvas shows a step first. The panels, which cost as much again, follow once steps pause.
  QTimer panelsDue_;
  std::map<NodeId, double> times_;
  // The one for which the colours and the count of batch norms were made.
  std::weak_ptr<const Diagram> surveyed_;
};

}  // namespace grapnel
