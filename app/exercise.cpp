#include "app/exercise.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/units.h"
#include "core/history/history.h"
#include "passes/tools/findings/findings.h"

namespace grapnel {
namespace {

template <class Test>
std::ptrdiff_t countNodes(const Model& model, const Test& test) {
  std::ptrdiff_t count = 0;
  for (const int function : calledFunctions(model))
    count += std::ranges::count_if(model.graph(function).nodes(), test);
  return count;
}

bool isTransposeNode(const Node* node) { return node->is(Kind::Transpose); }
bool isWrittenNode(const Node* node) { return node->isInFile(); }

GoalCheck atMost(int most, std::ptrdiff_t count, std::string_view noun) {
  const std::string goal =
      most == 0 ? fmt::format("No {} is left", noun) : "At most " + counted(most, noun);
  return {count <= most, count <= most ? goal : fmt::format("{} (the result has {})", goal, count)};
}

}  // namespace

Exercise exerciseToReach(const Model& result) {
  return {.mostTransposes = countNodes(result, isTransposeNode),
          .mostNodes = countNodes(result, isWrittenNode)};
}

std::vector<GoalCheck> checkGoals(const Exercise& exercise, const Pipeline& given,
                                  const Pipeline& chosen, const History& history,
                                  const Progress& progress) {
  const Model& result = history.result();
  std::vector<GoalCheck> checks;
  const auto limit = [&](int most, std::string_view noun, const auto& test) {
    checks.push_back(atMost(most, countNodes(result, test), noun));
  };
  if (exercise.mostTransposes) limit(*exercise.mostTransposes, "transpose", isTransposeNode);
  if (exercise.mostNodes) limit(*exercise.mostNodes, "node", isWrittenNode);
  for (const std::string& name : exercise.withoutOps)
    limit(0, name, [&](const Node* node) { return node->is(name); });
  if (exercise.withoutErrors) {
    const auto isError = [](const Finding& one) { return one.kind->severity == Severity::Error; };
    // For another target, the errors would be gone without being mended.
    checks.push_back(
        atMost(0, std::ranges::count_if(lint(result, given.target, progress), isError), "error"));
  }
  if (chosen.edits != given.edits || chosen.keep != given.keep)
    checks.push_back(
        {false, "The model stays whole: undo your edits, and the outputs that you chose"});
  return checks;
}

}  // namespace grapnel
