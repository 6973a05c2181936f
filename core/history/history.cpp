#include "core/history/history.h"

#include "core/analysis/summary.h"

namespace grapnel {
namespace {

constexpr int kStepsPerCheckpoint = 64;

void count(const Node* node, int sign, Totals& totals) {
  if (!node || node->isStandIn()) return;
  totals.nodes += sign;
  totals.bytesTransposed += sign * bytesTransposed(*node);
}

}  // namespace

History::History(Model input) : result_(input), checkpoints_{std::move(input)} {
  for (const Function& function : result_.functions)
    for (const Node* node : function.graph.nodes()) count(node, 1, inputTotals_);
}

Model History::at(int position) const {
  const int checkpoint = position / kStepsPerCheckpoint;
  Model model = checkpoints_.at(checkpoint);
  for (int number = checkpoint * kStepsPerCheckpoint + 1; number <= position; ++number)
    applyStep(steps_.at(number - 1), model);
  return model;
}

int History::declareFunction(const std::string& name) {
  for (Model& checkpoint : checkpoints_) checkpoint.functions.push_back({name});
  result_.functions.push_back({name});
  return static_cast<int>(result_.functions.size()) - 1;
}

void History::append(Step step) {
  step.totals = totalsAt(size());
  for (const Change& change : step.changes) {
    count(change.before.get(), -1, step.totals);
    count(change.after.get(), 1, step.totals);
  }
  steps_.push_back(std::move(step));
  if (size() % kStepsPerCheckpoint == 0) checkpoints_.push_back(result_);
}

void applyStep(const Step& step, Model& model) {
  for (const Change& change : step.changes) {
    model.functions[step.function].graph.put(change.id, change.after);
    model.nextId = std::max(model.nextId, change.id + 1);
  }
}

}  // namespace grapnel
