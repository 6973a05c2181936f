#include "views/breakpoints.h"

#include <algorithm>

namespace grapnel {

void Breakpoints::toggle(const Breakpoint& breakpoint) {
  if (set_.erase(breakpoint) == 0) set_.insert(breakpoint);
}

bool Breakpoints::watches(const Node& node) const {
  return !set_.empty() &&
         (has({Breakpoint::Kind::Node, node.name}) || has({Breakpoint::Kind::Op, node.op->name}));
}

bool Breakpoints::stopsAt(const Step& step) const {
  const auto isWatched = [&](const Change& change) {
    return ((change.before && watches(*change.before)) || watches(change.node())) &&
           change.redefines();
  };
  return has({Breakpoint::Kind::Rule, std::string(step.rule)}) ||
         std::ranges::any_of(step.changes, isWatched);
}

}  // namespace grapnel
