#include "app/window/selection_controller.h"

#include "app/window/inspector.h"
#include "app/window/navigator.h"

namespace grapnel {

void SelectionController::select(Selection selection) {
  inspector_.setCurrentIndex(selection.empty() ? Inspector::StepTab : Inspector::NodeTab);
  navigator_.select(std::move(selection));
}

void SelectionController::revealAll(const Selection& nodes) {
  inspector_.setCurrentIndex(Inspector::NodeTab);
  navigator_.reveal(nodes);
}

void SelectionController::selectWhere(const std::function<bool(const Node&)>& wanted) {
  Selection selection;
  for (const Node* node : navigator_.scene().after.nodes())
    if (wanted(*node)) selection.insert(selection.end(), node->id);
  navigator_.select(std::move(selection));
}

void SelectionController::selectAll() {
  selectWhere([](const Node&) { return true; });
}

void SelectionController::selectReachable(Direction direction) {
  select(reachableFrom(navigator_.scene().after, navigator_.selection(), direction));
}

}  // namespace grapnel
