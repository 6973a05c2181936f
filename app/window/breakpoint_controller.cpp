#include "app/window/breakpoint_controller.h"

#include "app/window/navigator.h"
#include "views/panels/drawer.h"
#include "views/panels/pages.h"

namespace grapnel {

BreakpointController::BreakpointController(const Navigator& navigator, Breakpoints& breakpoints,
                                           Drawer& drawer)
    : navigator_(navigator), breakpoints_(breakpoints), sheet_(new Sheet) {
  drawer.addTab(sheet_, "Breakpoints");
  connect(sheet_, &Sheet::requested, this, &BreakpointController::requested);
}

void BreakpointController::toggle(const Breakpoint& breakpoint) {
  breakpoints_.toggle(breakpoint);
  emit changed();
}

void BreakpointController::toggleOnSelection() {
  for (const NodeId id : navigator_.selection())
    if (const Node* node = navigator_.scene().find(id))
      breakpoints_.toggle({Breakpoint::Kind::Node, node->name});
  emit changed();
}

void BreakpointController::refresh() {
  sheet_->setPage([this] { return breakpointsPage(breakpoints_); });
}

}  // namespace grapnel
