#pragma once

#include <set>
#include <string>

#include "core/history/step.h"

namespace grapnel {

// It goes by names, and so outlasts a changed pipeline.
struct Breakpoint {
  enum class Kind : std::uint8_t { Node, Op, Rule };

  Kind kind = Kind::Node;
  std::string name;

  auto operator<=>(const Breakpoint&) const = default;
};

class Breakpoints {
 public:
  void toggle(const Breakpoint& breakpoint);
  bool has(const Breakpoint& breakpoint) const { return set_.contains(breakpoint); }
  const std::set<Breakpoint>& all() const { return set_; }

  // Whether one is set on the node or on its op.
  bool watches(const Node& node) const;
  // Whether one is set on the step's rule, or on a node that it adds, removes or changes.
  bool stopsAt(const Step& step) const;

 private:
  std::set<Breakpoint> set_;
};

}  // namespace grapnel
