#include "core/history/history.h"

namespace grapnel {
namespace {

constexpr int kStepsPerCheckpoint = 64;

// The input of an earlier history has the places of the functions that its steps made.
Model withoutUnfilledFunctions(Model model) {
  while (model.functions.back().original != 0 && model.functions.back().graph.size() == 0)
    model.functions.pop_back();
  return model;
}

}  // namespace

History::History(Model input)
    : result_(withoutUnfilledFunctions(std::move(input))),
      checkpoints_{result_},
      running_(result_),
      inputTotals_(running_.totals()) {}

Model History::at(int position) const {
  const int checkpoint = position / kStepsPerCheckpoint;
  Model model = checkpoints_.at(checkpoint);
  for (int number = checkpoint * kStepsPerCheckpoint + 1; number <= position; ++number)
    applyStep(steps_.at(number - 1), model);
  return model;
}

int History::declareFunction(const Function& function) {
  for (Model& checkpoint : checkpoints_) checkpoint.functions.push_back(function);
  result_.functions.push_back(function);
  running_.declare(function);
  return static_cast<int>(result_.functions.size()) - 1;
}

void History::append(Step step) {
  for (const Origin& origin : step.origins)
    if (const Change* change = step.changeOf(origin.node); change && change->added())
      running_.derive(origin.node, origin.source);
  for (const Change& change : step.changes)
    running_.replace(step.function, change.before.get(), change.after.get());
  step.totals = running_.totals();
  steps_.push_back(std::move(step));
  if (size() % kStepsPerCheckpoint == 0) checkpoints_.push_back(result_);
}

void applyStep(const Step& step, Model& model) {
  if (step.dialect) model.dialect = step.dialect;
  for (const Change& change : step.changes) {
    model.functions[step.function].graph.put(change.id, change.after);
    model.nextId = std::max(model.nextId, change.id + 1);
  }
}

}  // namespace grapnel
