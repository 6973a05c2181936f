#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/progress.h"
#include "passes/driver/pipeline.h"

namespace grapnel {

class History;
struct Model;

// What a student is to make of a page's model, by choosing the target, passes and fixes.
struct Exercise {
  // Each is about the result, and all that are set must hold.
  std::optional<int> mostTransposes;
  std::optional<int> mostNodes;
  std::vector<std::string> withoutOps;
  // No finding of `lint` is an error.
  bool withoutErrors = false;

  std::string hint;
  std::optional<Pipeline> solution;

  bool hasGoal() const {
    return mostTransposes || mostNodes || !withoutOps.empty() || withoutErrors;
  }
};

// One of an exercise's goals, and how far the student is.
struct GoalCheck {
  bool isMet = false;
  std::string text;
};

// To reach no more nodes and transposes than this result has.
Exercise exerciseToReach(const Model& result);

// `given` is the pipeline that the exercise starts with, and `chosen` the one that made `history`.
std::vector<GoalCheck> checkGoals(const Exercise& exercise, const Pipeline& given,
                                  const Pipeline& chosen, const History& history,
                                  const Progress& progress = {});

}  // namespace grapnel
