#pragma once

#include <deque>
#include <map>
#include <memory>

#include "app/window/job.h"
#include "views/canvas/scene.h"

namespace grapnel {

// What is on show: which function at which steps, how it is folded, and what is selected. It places
// the graph in the background, so the scene may follow a request a moment later.
class Navigator : public QObject {
  Q_OBJECT

 public:
  explicit Navigator(JobScheduler& jobs) : placing_(jobs) {}

  // With `sameInput`, it keeps its place as far as the new steps allow.
  void setOptimization(std::shared_ptr<const Optimization> optimization, bool sameInput);
  // Starts anew, for another model.
  void clear();

  // A single step is followed: into its function, and out of closed groups.
  void showRange(StepRange range);
  void showFunction(int function);
  // Selects the nodes and brings the first into view, in whichever function and at whichever step
  // it is. A group that they fill stays as it is.
  void reveal(const Selection& nodes);
  // Goes back to a place that was stored, as far as the steps allow.
  void restore(int function, StepRange range, std::map<int, Folding> foldings);
  void select(Selection selection);
  // Back or forth through the nodes and functions that the user has jumped to.
  void retrace(bool back);

  void toggleGroup(int group);
  void setGrouped(bool grouped);
  void setCompositesBoxed(bool boxed);
  void setShown(Chore chore, bool shown);
  void setViewShape(ViewShape view);
  // Empty for the whole graph.
  void showOnly(Selection nodes);

  int function() const { return place_.function; }
  StepRange range() const { return place_.range; }
  const Selection& selection() const { return place_.selection; }
  const std::map<int, Folding>& foldings() const { return foldings_; }
  const Scene& scene() const { return scene_; }
  // The model at the current step.
  Model shownModel() const { return history().at(place_.range.to); }
  // Whether the scene shows the function and the range that were last asked for.
  bool isSettled() const { return scene_.diagram && settled_; }

 signals:
  void rangeChanged();
  void functionChanged();
  // Just before `sceneChanged`, where the new scene is placed anew.
  void diagramChanged();
  void sceneChanged(bool keepPlace);
  void selectionChanged();
  void focusRequested(const QRectF& rect);

 private:
  enum class Focus : std::uint8_t { None, Step, Selection };

  struct Place {
    int function = 0;
    StepRange range;
    Selection selection;
  };

  struct Placed {
    int function = 0;
    StepRange range;
    Folding folding;
    ViewShape view = ViewShape::Usual;
    std::shared_ptr<const Diagram> diagram;

    bool serves(const Placed& wanted) const;
  };

  const History& history() const { return optimization_->history; }
  void jumpTo(Place place);
  void moveTo(Place place, Focus focus);
  void refresh();
  void present(const std::shared_ptr<const Diagram>& diagram);
  int functionAt(int position) const;
  bool unfoldAround(const Scene& scene, NodeId node);

  std::shared_ptr<const Optimization> optimization_;
  Place place_;
  Focus focus_ = Focus::None;
  std::map<int, Folding> foldings_;
  ViewShape view_ = ViewShape::Usual;
  std::vector<Place> behind_;
  std::vector<Place> ahead_;
  std::deque<Placed> recent_;
  std::optional<Placed> underWay_;
  Scene scene_;
  // The function that the scene shows; none where the view is to start afresh.
  std::optional<int> shown_;
  bool settled_ = false;
  Job placing_;
};

}  // namespace grapnel
