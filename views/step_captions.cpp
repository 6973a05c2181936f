#include "views/step_captions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "core/analysis/units.h"
#include "core/verify/accuracy.h"

namespace grapnel {
namespace {

using OpCounts = std::map<std::string_view, int>;

std::string listOf(const OpCounts& ops) {
  std::vector<std::string> parts;
  std::size_t all = 0;
  for (const auto& [op, count] : ops) {
    parts.push_back(count == 1 ? std::string(op) : fmt::format("{} {}", count, op));
    all += count;
  }
  return parts.size() > 2 ? counted(all, "op") : fmt::format("{}", fmt::join(parts, " + "));
}

// Empty unless the step turns a node's result into another order. The transposes around it are then
// beside the point.
std::string describeFlip(const Step& step) {
  const Change* change = step.changeOf(step.node->id);
  if (!change || !change->changed() || step.node->op->category == Category::Transpose) return "";
  const auto isTranspose = [](const Change& other) {
    return !other.changed() && other.redefines() && other.node().is(Kind::Transpose);
  };
  const TensorType& now = change->after->output();
  const TensorType& before = change->before->output();
  if (std::ranges::none_of(step.changes, isTranspose) ||
      (now.shape == before.shape && now.layout == before.layout))
    return "";
  return now.layout == Layout::Unknown
             ? "Reorder " + step.node->op->name
             : fmt::format("{} to {}", step.node->op->name, toString(now.layout, now.shape.rank()));
}

}  // namespace

std::string whatItDoes(const Step& step) {
  const std::string& subject = step.node->op->name;
  if (step.phase == kNarrowingPhase)
    return step.rule.starts_with("wide") ? subject + " stays wide"
                                         : fmt::format("{} to {}", subject, step.pass);
  if (step.pass == "fold-constants") return "Precompute " + subject;
  if (std::string flip = describeFlip(step); !flip.empty()) return flip;
  OpCounts gone;
  OpCounts made;
  const auto count = [](OpCounts& ops, const NodePtr& node) {
    if (node && node->op->category != Category::Weight) ++ops[node->op->name];
  };
  for (const Change& change : step.changes) {
    if (change.before && change.after && change.before->op->name == change.after->op->name)
      continue;
    count(gone, change.before);
    count(made, change.after);
  }
  if (gone.empty())
    return made.empty() ? fmt::format("{}: {}", subject, step.rule)
                        : fmt::format("{} gets {}", subject, listOf(made));
  if (gone == made) return "Move " + listOf(gone);
  if (!made.empty()) return listOf(gone) + " → " + listOf(made);
  const auto absorber = std::ranges::find_if(step.changes, [](const Change& change) {
    return change.changed() && change.after->has(Trait::Weighted) &&
           !std::ranges::equal(change.before->inputs | std::views::drop(1),
                               change.after->inputs | std::views::drop(1));
  });
  return absorber == step.changes.end()
             ? "Remove " + listOf(gone)
             : fmt::format("{} absorbs {}", absorber->after->op->name, listOf(gone));
}

bool isDull(const Step& step) {
  return step.pass == "fold-constants" || step.pass == "share-weights" ||
         step.pass == "tidy-declarations";
}

}  // namespace grapnel
