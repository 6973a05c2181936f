#include "app/lesson_steps.h"

#include <fmt/format.h>

#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "kernels/error.h"
#include "views/text.h"

namespace grapnel {
namespace {

// The numbers of all steps that are RULE, RULE* or RULE@NODE.
std::vector<int> stepsNamed(std::string_view name, const History& history) {
  const std::size_t mark = name.find_first_of("@*");
  const std::string_view node = mark == std::string_view::npos ? "" : name.substr(mark + 1);
  std::vector<int> steps;
  for (int number = 1; number <= history.size(); ++number)
    if (const Step& step = history.step(number);
        step.rule == name.substr(0, mark) && (node.empty() || step.node->name == node))
      steps.push_back(number);
  if (steps.empty())
    fail(
        "the lesson shows {}, and there is no such step. Its model or the passes have changed: "
        "choose Lesson → Edit the Lesson, find the view again, and press Retake",
        name);
  return steps;
}

int stepNamed(std::string_view name, int near, const History& history) {
  if (name == "result") return history.size();
  const std::vector<int> steps = stepsNamed(name, history);
  if (name.find('@') == std::string_view::npos && name.ends_with('*')) return steps.back();
  return std::ranges::min(steps, {},
                          [near](int step) { return std::abs(std::int64_t{step} - near); });
}

std::string nameOfStep(const History& history, int number) {
  return fmt::format("{}@{}", history.step(number).rule, history.step(number).node->name);
}

QString describeEffect(const History& history, StepRange range) {
  const Totals before = history.totalsAt(range.from);
  const Totals after = history.totalsAt(range.to);
  std::string text = fmt::format("From {} to {}.", before.describeNodes(), after.describeNodes());
  if (before.bytesTransposed != after.bytesTransposed)
    text += fmt::format(" Each run transposes {} in place of {}.", after.describeTransposed(),
                        before.describeTransposed());
  return markdown(text);
}

}  // namespace

StepRange rangeOf(const LessonPage& page, const History& history) {
  if (page.show == "input")
    return {0, page.until.empty() ? 0 : stepNamed(page.until, page.near.to, history)};
  if (page.show == "result") return {history.size(), history.size()};
  if (page.show.find('@') == std::string::npos && page.show.ends_with('*') && page.until.empty()) {
    const std::vector<int> steps = stepsNamed(page.show, history);
    return {steps.front() - 1, steps.back()};
  }
  const bool isUnmarked = page.near.to > 0 && page.near.from == page.near.to;
  if (page.until.empty()) {
    const int step = stepNamed(page.show, page.near.to, history);
    return isUnmarked ? StepRange{step, step} : StepRange::step(step);
  }
  const int from = stepNamed(page.show, std::min(page.near.from, history.size()) + 1, history) - 1;
  return {from, std::max(from, stepNamed(page.until, page.near.to, history))};
}

void nameSteps(LessonPage& page, StepRange range, const History& history) {
  page.near = range;
  page.until.clear();
  if (range.to == 0 || range.from == history.size()) {
    page.show = range.to == 0 ? "input" : "result";
  } else if (range.steps() <= 1) {
    page.show = nameOfStep(history, range.to);
  } else {
    page.show = nameOfStep(history, range.from + 1);
    page.until = nameOfStep(history, range.to);
  }
}

Story draftStory(const History& history, StepRange range, const Node* node,
                 const QString& modelName) {
  if (range.steps() == 1) {
    const Step& step = history.step(range.to);
    return {oneLine(step.rule) + " · " + oneLine(step.node->op->name), markdown(step.why)};
  }
  if (node) {
    const std::string gives =
        node->outputs.empty() ? "" : " gives a tensor of " + toString(node->output().shape);
    return {oneLine(node->op->name), markdown(node->name + gives + ".")};
  }
  if (range.steps() > 1)
    return {QString("Steps %L1 to %L2").arg(range.from + 1).arg(range.to),
            describeEffect(history, range)};
  if (range.to > 0)
    return {range.to == history.size() ? "The result" : QString("After step %L1").arg(range.to),
            describeEffect(history, {0, range.to})};
  const Summary summary = summarize(history.input());
  return {modelName,
          markdown(fmt::format("It has {} and {} parameters.", counted(summary.nodes, "node"),
                               formatCount(summary.parameters)))};
}

}  // namespace grapnel
