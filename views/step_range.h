#pragma once

#include <compare>

#include "passes/pipelines/driver.h"

namespace grapnel {

// What is on show: the graph at position `to`, with its differences from position `from` marked.
struct StepRange {
  int from = 0;
  int to = 0;

  static StepRange step(int number) { return {number > 0 ? number - 1 : 0, number}; }
  int steps() const { return to - from; }
  auto operator<=>(const StepRange&) const = default;
};

// The steps whose nodes are placed together with those of `shown`: its whole pass.
inline StepRange placedTogether(const Optimization& optimization, StepRange shown) {
  for (const PassReport& pass : optimization.passes)
    if (shown.steps() > 0 && pass.from <= shown.from && shown.to <= pass.to)
      return {pass.from, pass.to};
  return shown;
}

}  // namespace grapnel
