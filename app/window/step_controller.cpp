#include "app/window/step_controller.h"

#include "app/window/document.h"
#include "app/window/inspector.h"
#include "app/window/navigator.h"
#include "views/panels/timeline.h"
#include "views/panels/transport.h"

namespace grapnel {

StepController::StepController(const Document& document, Navigator& navigator, Transport& transport,
                               Timeline& timeline, Inspector& inspector)
    : navigator_(navigator), inspector_(inspector) {
  connect(&document, &Document::opened, this, [this] {
    navigator_.clear();
    inspector_.setCurrentIndex(Inspector::ModelTab);
  });
  connect(&document, &Document::optimized, this, [&](bool sameInput) {
    transport.setOptimization(document.optimization());
    timeline.setOptimization(document.optimization());
    // Last, since it tells the views where they are among the new steps.
    navigator.setOptimization(document.optimization(), sameInput);
  });
  connect(&navigator, &Navigator::rangeChanged, this,
          [&] { transport.setPosition(navigator.range().to); });
  connect(&navigator, &Navigator::rangeChanged, this, &StepController::leaveSummary);
  connect(&transport, &Transport::positionRequested, this, &StepController::stepTo);
  connect(&timeline, &Timeline::rangeRequested, this, &StepController::explain);
}

// It gives way to the first step. Whoever then goes back to it wants to watch the totals.
void StepController::leaveSummary() {
  const bool isAtInput = navigator_.range().to == 0;
  if (std::exchange(wasAtInput_, isAtInput) && !isAtInput &&
      inspector_.currentIndex() == Inspector::ModelTab)
    inspector_.setCurrentIndex(Inspector::StepTab);
}

void StepController::explain(StepRange range) {
  inspector_.setCurrentIndex(Inspector::StepTab);
  navigator_.showRange(range);
}

void StepController::stepTo(int position) {
  // Someone who steps with a node selected is watching that node.
  if (navigator_.selection().empty() && inspector_.currentIndex() == Inspector::NodeTab)
    inspector_.setCurrentIndex(Inspector::StepTab);
  navigator_.showRange(StepRange::step(position));
}

}  // namespace grapnel
