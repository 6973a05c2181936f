#include "core/analysis/units.h"
#include "core/verify/verify.h"
#include "kernels/error.h"
#include "passes/conversion/convert.h"

namespace grapnel::conversion {

namespace {

void checkIsWhole(const Builder& builder, const History& history, const Graph& graph) {
  std::string refusals;
  std::size_t count = 0;
  for (const Rewrite& skipped : history.skipped()) {
    const NodePtr& node = graph.find(skipped.node->id);
    if (skipped.pass != kLower.pass || skipped.rule == kGate.name || !node || builder.owns(*node))
      continue;
    refusals += "\n  " + skipped.why;
    ++count;
  }
  if (count > 0)
    fail("{} cannot be converted to {}:{}", counted(count, "node"), builder.name(), refusals);
  const auto isLeft = [&](const Node* node) { return node->isInFile() && !builder.owns(*node); };
  if (const auto left = std::ranges::count_if(graph.nodes(), isLeft); left > 0)
    fail("At this step, the conversion to {} has {} left", builder.name(), counted(left, "node"));
}

// What cannot be followed in one leap may be in two: up to the conversion, and through it.
Verification verdictOn(const History& history, const Model& model,
                       const std::vector<std::string>& outputs) {
  const VerifyOptions options{.runsEveryRegion = true};
  Verification whole = verify(history.edited(), model, outputs, options);
  if (whole.outcome() != Agreement::Unchecked) return whole;
  const auto begins = std::ranges::find(history.steps(), model.dialect, &Step::dialect);
  const Model simplified = history.at(static_cast<int>(begins - history.steps().begin()));
  Verification first = verify(history.edited(), simplified, outputs, options);
  return first.outcome() == Agreement::Same ? verify(simplified, model, outputs, options) : first;
}

}  // namespace

std::vector<std::string> checkConversion(const Builder& builder, const History& history,
                                         int position, const std::vector<std::string>& outputs) {
  const Model model = history.at(position);
  checkIsWhole(builder, history, model.graph());
  const Verification verdict = verdictOn(history, model, outputs);
  if (verdict.outcome() != Agreement::Same)
    fail("It does not verify against its source. {}", verdict.summary());
  std::vector<std::string> notes = builder.notesOn(model);
  notes.insert(notes.begin(),
               fmt::format("Verified against the {} model. {}",
                           history.edited().dialect->format().name, verdict.summary()));
  return notes;
}

}  // namespace grapnel::conversion
