#include "app/window/canvas_controller.h"

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "app/window/status_bar.h"
#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "passes/tools/profile.h"
#include "views/canvas/graph_view.h"

namespace grapnel {

CanvasController::CanvasController(const Document& document, Navigator& navigator, Overlay& overlay,
                                   GraphView& graph, StatusBar& status)
    : document_(document),
      navigator_(navigator),
      overlay_(overlay),
      graph_(graph),
      status_(status) {
  connect(&document, &Document::timed, this, &CanvasController::takeTimings);
  connect(&document, &Document::opened, this, [this] { setTags({}); });
  connect(&document, &Document::optimized, this, &CanvasController::forgetValues);
  connect(&navigator, &Navigator::functionChanged, this, [this] {
    const Model& input = document_.optimization()->history.input();
    graph_.setFunctions(input, trailOfCalls(input, navigator_.function()));
  });
  connect(&navigator, &Navigator::diagramChanged, this, &CanvasController::recolor);
  connect(&navigator, &Navigator::sceneChanged, this, [this](bool keepPlace) {
    graph_.setScene(navigator_.scene(), keepPlace);
    if (status_.colorBy() == ColorBy::Time) recolor();
    showSelection();
  });
  connect(&navigator, &Navigator::selectionChanged, this, &CanvasController::showSelection);
  connect(&navigator, &Navigator::focusRequested, &graph.canvas(), &Canvas::follow);
  connect(&graph.canvas(), &Canvas::overviewRequested, this,
          [this] { navigator_.setGrouped(true); });
  connect(&graph.canvas(), &Canvas::shapeChanged, &navigator, &Navigator::setViewShape,
          Qt::QueuedConnection);
  connect(&graph, &GraphView::nodeActivated, this, &CanvasController::enterCallee);
  connect(&graph, &GraphView::groupToggled, &navigator, &Navigator::toggleGroup);
  connect(&graph, &GraphView::choreToggled, &navigator, &Navigator::setShown);
  connect(&graph, &GraphView::functionRequested, &navigator, &Navigator::showFunction);
  connect(&graph, &GraphView::wholeGraphRequested, this, [this] { navigator_.showOnly({}); });
  connect(&status, &StatusBar::colorByChanged, this, &CanvasController::recolor);
}

void CanvasController::showSelection() {
  overlay_.selection = navigator_.selection();
  graph_.redraw();
}

void CanvasController::takeTimings() {
  insertedOps_.clear();
  times_ = document_.timings() ? timesInGraph(*document_.timings()) : decltype(times_)();
  if (!times_.empty()) timed_ = navigator_.shownModel().graph(navigator_.function());
  if (times_.empty() && status_.colorBy() == ColorBy::Time) status_.setColorBy(ColorBy::Category);
  recolor();
}

// The ids of the nodes that steps add mean other nodes now, and the errors were those of other
// steps.
void CanvasController::forgetValues() {
  times_.erase(times_.lower_bound(document_.optimization()->history.input().nextId), times_.end());
  insertedOps_.clear();
  colorByErrors({});
}

void CanvasController::colorByProfile(const Profile& profile) {
  NodeValues milliseconds;
  Tags inserted;
  for (const Profile::Entry& entry : profile.nodes) {
    milliseconds[entry.id] += entry.milliseconds;
    if (entry.inserted) inserted[entry.id] = "+ " + entry.op;
  }
  colorByTimes(std::move(milliseconds));
  insertedOps_ = std::move(inserted);
  showTags();
}

void CanvasController::colorByErrors(NodeValues errors) {
  errors_ = std::move(errors);
  if (!errors_.empty()) status_.setColorBy(ColorBy::Error);
  if (errors_.empty() && status_.colorBy() == ColorBy::Error) status_.setColorBy(ColorBy::Category);
  recolor();
}

void CanvasController::setTags(Tags tags) {
  tags_ = std::move(tags);
  showTags();
}

void CanvasController::showTags() {
  overlay_.tags = tags_;
  if (status_.colorBy() == ColorBy::Time)
    for (const auto& [node, op] : insertedOps_)
      if (!overlay_.coloring.captionOf(node).empty()) overlay_.tags.emplace(node, op);
  graph_.redraw();
}

void CanvasController::colorByTimes(NodeValues milliseconds) {
  times_ = std::move(milliseconds);
  timed_ = navigator_.shownModel().graph(navigator_.function());
  insertedOps_.clear();
  status_.setColorBy(ColorBy::Time);
  recolor();
}

void CanvasController::recolor() {
  if (!navigator_.isSettled()) return;
  const Scene& scene = navigator_.scene();
  const ColorBy by = status_.colorBy();
  overlay_.coloring =
      Coloring(by, scene.after, *scene.diagram, by == ColorBy::Error ? errors_ : times_,
               by == ColorBy::Time ? &timed_ : nullptr);
  status_.setLegend(overlay_.coloring);
  showTags();
}

void CanvasController::setControlEdgesShown(bool shown) {
  overlay_.controlEdges = shown;
  graph_.redraw();
}

void CanvasController::setNote(const std::string& node, const std::string& note) {
  overlay_.notes[node] = note;
  if (note.empty()) overlay_.notes.erase(node);
  graph_.redraw();
}

void CanvasController::toggleNeighbourhood() {
  constexpr int kEdges = 3;
  if (!navigator_.isSettled()) return;
  const Scene& scene = navigator_.scene();
  if (!scene.diagram->folding().only.empty()) return navigator_.showOnly({});
  if (navigator_.selection().empty()) return status_.say("Select a node first.");
  Selection near = reachableFrom(scene.after, navigator_.selection(), Direction::Upstream, kEdges);
  near.merge(reachableFrom(scene.after, navigator_.selection(), Direction::Downstream, kEdges));
  navigator_.showOnly(std::move(near));
}

void CanvasController::enterCallee(NodeId caller) {
  const Node* node = navigator_.isSettled() ? navigator_.scene().find(caller) : nullptr;
  const std::vector<Call> calls =
      node ? CallGraph(document_.optimization()->history.input()).callsOf(*node)
           : std::vector<Call>();
  if (!calls.empty()) navigator_.showFunction(calls.back().function);
}

}  // namespace grapnel
