#include "app/window/navigator.h"

#include <algorithm>

#include "core/analysis/summary.h"
#include "views/canvas/camera.h"

namespace grapnel {
namespace {

// The step of `next` that is the same rewrite as step `number` of `old`, or else the nearest
// number.
int sameStepIn(const History& next, const History& old, int number) {
  const Step& wanted = old.step(number);
  const auto isSame = [&](const Step& step) {
    return step.rule == wanted.rule && step.function == wanted.function &&
           step.node->name == wanted.node->name;
  };
  const auto found = std::ranges::find_if(next.steps(), isSame);
  return found == next.steps().end() ? std::min(number, next.size())
                                     : static_cast<int>(found - next.steps().begin()) + 1;
}

// The group of which the nodes are the greater part; 0 if there is none.
int groupFilledBy(const Diagram& diagram, Selection nodes) {
  std::erase_if(nodes, [&](NodeId id) { return !diagram.boxOf(id); });
  const int group = diagram.groups().around(nodes);
  return 2 * std::ssize(nodes) > diagram.groups()[group].nodes ? group : 0;
}

}  // namespace

bool Navigator::Placed::serves(const Placed& wanted) const {
  const bool foldedAlike =
      folding == wanted.folding || (diagram && diagram->folding() == wanted.folding);
  const bool wrappedAlike = view == wanted.view || (diagram && !diagram->wrappedFor());
  return function == wanted.function && range == wanted.range && foldedAlike && wrappedAlike;
}

void Navigator::clear() {
  optimization_.reset();
  place_ = {};
  foldings_.clear();
  shown_.reset();
}

void Navigator::setOptimization(std::shared_ptr<const Optimization> optimization, bool sameInput) {
  const std::shared_ptr<const Optimization> old =
      std::exchange(optimization_, std::move(optimization));
  // The ids of the nodes that steps add mean other nodes now.
  const auto forgetAdded = [&](Selection& nodes) {
    nodes.erase(nodes.lower_bound(history().input().nextId), nodes.end());
  };
  const auto isStale = [&](const Placed& placed) { return !sameInput || placed.range.to > 0; };
  std::erase_if(recent_, isStale);
  if (underWay_ && isStale(*underWay_)) underWay_.reset();
  behind_.clear();
  ahead_.clear();
  for (auto& [function, folding] : foldings_) forgetAdded(folding.only);

  Place place = place_;
  if (place.function >= std::ssize(history().input().functions)) place.function = 0;
  forgetAdded(place.selection);
  if (place.range.steps() == 1) {
    place.range = StepRange::step(sameStepIn(history(), old->history, place.range.to));
  } else if (place.range.to > 0) {
    place.range = {history().size(), history().size()};
  }
  if (place.range.steps() == 1) {
    place.function = history().step(place.range.to).function;
  } else if (!old || place_.function == networkFunction(old->history.at(place_.range.to))) {
    place.function = networkFunction(history().at(place.range.to));
    if (place.function != place_.function) place.selection.clear();
  }
  if (!old && place.function == place_.function) emit functionChanged();
  moveTo(place, place.range.steps() == 1 ? Focus::Step : Focus::None);
}

void Navigator::showRange(StepRange range) {
  const int function = range.steps() > 0 ? history().step(range.to).function : functionAt(range.to);
  moveTo({function, range, function == place_.function ? place_.selection : Selection()},
         range.steps() == 1 ? Focus::Step : Focus::None);
}

// Someone who looks at the network goes on seeing it, though steps move it out of its function.
int Navigator::functionAt(int position) const {
  const bool onNetwork = place_.function == networkFunction(shownModel()) ||
                         (place_.function == 0 && place_.range.steps() > 0);
  return onNetwork ? networkFunction(history().at(position)) : place_.function;
}

void Navigator::showFunction(int function) { jumpTo({function, place_.range, {}}); }

void Navigator::restore(int function, StepRange range, std::map<int, Folding> foldings) {
  foldings_ = std::move(foldings);
  range.to = std::clamp(range.to, 0, history().size());
  range.from = std::clamp(range.from, 0, range.to);
  const bool exists = function >= 0 && function < std::ssize(history().input().functions);
  const bool onStep = range.steps() == 1 && history().step(range.to).function == function;
  moveTo({exists ? function : 0, range, {}}, onStep ? Focus::Step : Focus::None);
}

void Navigator::reveal(const Selection& nodes) {
  if (nodes.empty()) return;
  const NodeId node = *nodes.begin();
  for (const int position : {place_.range.to, place_.range.from, 0}) {
    const Model model = history().at(position);
    for (int function = 0; function < std::ssize(model.functions); ++function)
      if (model.graph(function).find(node))
        return jumpTo({function, position < place_.range.from ? StepRange() : place_.range, nodes});
  }
  for (int number = 1; number <= history().size(); ++number)
    if (history().step(number).changeOf(node))
      return jumpTo({history().step(number).function, StepRange::step(number), nodes});
}

void Navigator::select(Selection selection) {
  place_.selection = std::move(selection);
  emit selectionChanged();
}

void Navigator::jumpTo(Place place) {
  behind_.push_back(place_);
  ahead_.clear();
  moveTo(std::move(place), Focus::Selection);
}

void Navigator::retrace(bool back) {
  std::vector<Place>& from = back ? behind_ : ahead_;
  if (from.empty()) return;
  (back ? ahead_ : behind_).push_back(place_);
  Place place = std::move(from.back());
  from.pop_back();
  moveTo(std::move(place), Focus::Selection);
}

void Navigator::moveTo(Place place, Focus focus) {
  const Place old = std::exchange(place_, std::move(place));
  focus_ = focus;
  settled_ = false;
  emit rangeChanged();
  if (old.function != place_.function) emit functionChanged();
  refresh();
}

void Navigator::toggleGroup(int group) {
  if (!isSettled()) return;
  Folding& folding = foldings_[place_.function] = scene_.diagram->folding();
  const Group& toggled = scene_.diagram->groups()[group];
  folding.setOpen(toggled, !folding.isOpen(toggled));
  refresh();
}

void Navigator::setGrouped(bool grouped) {
  Folding& folding = foldings_[place_.function];
  folding.setMode(grouped ? Folding::Mode::Grouped : Folding::Mode::Flat);
  refresh();
}

void Navigator::setCompositesBoxed(bool boxed) {
  Folding& folding = foldings_[place_.function];
  folding.boxesComposites = boxed;
  folding.openComposites.clear();
  refresh();
}

void Navigator::setShown(Chore chore, bool shown) {
  if (!scene_.diagram || shown_ != place_.function) return;
  std::optional<std::set<Chore>>& chosen = foldings_[place_.function].hidden;
  std::set<Chore> hidden =
      chosen.value_or(scene_.diagram->folding().hidden.value_or(std::set<Chore>()));
  if (hidden.erase(chore); !shown) hidden.insert(chore);
  chosen = std::move(hidden);
  refresh();
}

void Navigator::setViewShape(ViewShape view) {
  if (std::exchange(view_, view) == view || !optimization_) return;
  if (!isSettled() || scene_.diagram->wrappedFor()) refresh();
}

void Navigator::showOnly(Selection nodes) {
  if (!nodes.empty()) shown_.reset();
  focus_ = nodes.empty() ? Focus::Selection : Focus::None;
  foldings_[place_.function].only = std::move(nodes);
  refresh();
}

void Navigator::refresh() {
  static constexpr std::size_t kDiagramsKept = 4;
  settled_ = false;
  const Placed wanted{place_.function, placedTogether(*optimization_, place_.range),
                      foldings_[place_.function], view_};
  const auto found =
      std::ranges::find_if(recent_, [&](const Placed& placed) { return placed.serves(wanted); });
  if (found != recent_.end()) {
    if (std::exchange(underWay_, std::nullopt)) placing_.cancel();
    return present(found->diagram);
  }
  if (underWay_ && underWay_->serves(wanted) && !placing_.activity().isEmpty()) return;
  underWay_ = wanted;
  placing_.start(
      "Placing the nodes",
      [optimization = optimization_, wanted](const Progress& progress) {
        return std::make_shared<const Diagram>(optimization->history, wanted.function, wanted.range,
                                               wanted.folding, progress, kMostBoxesAtAGlance,
                                               wanted.view);
      },
      [this, wanted](const std::shared_ptr<const Diagram>& diagram) {
        underWay_.reset();
        recent_.push_front({wanted.function, wanted.range, wanted.folding, wanted.view, diagram});
        recent_.resize(std::min(recent_.size(), kDiagramsKept));
        present(diagram);
      });
}

void Navigator::present(const std::shared_ptr<const Diagram>& diagram) {
  Scene scene(history(), place_.function, place_.range, diagram);
  const Step* step = focus_ == Focus::Step ? &history().step(place_.range.to) : nullptr;
  std::optional<NodeId> lead;
  if (step) lead = step->node->id;
  if (focus_ == Focus::Selection && !place_.selection.empty()) lead = *place_.selection.begin();
  if (lead && unfoldAround(scene, *lead)) return refresh();

  const bool sameDiagram = scene_.diagram == diagram;
  scene_ = std::move(scene);
  settled_ = true;
  focus_ = Focus::None;
  if (!sameDiagram) emit diagramChanged();
  emit sceneChanged(std::exchange(shown_, place_.function) == place_.function);
  if (!lead) return;
  const Selection& selected = place_.selection;
  if (const auto rect = step ? focusOn(scene_, *step)
                             : focusOn(scene_, *lead, {selected.begin(), selected.end()}))
    emit focusRequested(*rect);
}

bool Navigator::unfoldAround(const Scene& scene, NodeId node) {
  const auto host = scene.hostOf(node);
  if (!host || !scene.hides(node)) return false;
  const Diagram& diagram = *scene.diagram;
  Folding folding = diagram.folding();
  if (!folding.only.empty()) {
    folding.only.clear();
  } else if (const Chore chore = diagram.roles().choreOf(*host);
             folding.hidden && folding.hidden->erase(chore) > 0) {
    // The groups are others now.
    folding.open = foldings_[place_.function].open;
  } else if (focus_ == Focus::Step && folding.mode != Folding::Mode::Flat) {
    // Opening group after group would move the picture at nearly every step.
    folding.setMode(Folding::Mode::Flat);
  } else {
    const Groups& groups = diagram.groups();
    const int filled = groupFilledBy(diagram, place_.selection);
    for (int group = filled > 0 ? groups[filled].parent : groups.groupOf(*host); group > 0;
         group = groups[group].parent)
      folding.setOpen(groups[group], true);
  }
  if (folding == diagram.folding()) return false;
  foldings_[place_.function] = std::move(folding);
  return true;
}

}  // namespace grapnel
