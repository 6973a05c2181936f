#include <fmt/ranges.h>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/verify/verify.h"
#include "kernels/error.h"
#include "passes/conversion/convert.h"

namespace grapnel::conversion {

namespace {

// One line for each op and cause, with the first few of its nodes.
void checkIsWhole(const Builder& builder, const History& history, const Graph& graph) {
  constexpr std::size_t kMostNamed = 3;
  constexpr std::string_view kBeforeCause = " stays: ";
  std::vector<std::pair<std::string, std::vector<std::string>>> causes;
  std::size_t count = 0;
  for (const Rewrite& skipped : history.skipped()) {
    const NodePtr& node = graph.find(skipped.node->id);
    if ((skipped.rule != kLower.name && skipped.rule != kAdopt.name) || !node ||
        builder.owns(*node))
      continue;
    const std::size_t start = skipped.why.find(kBeforeCause, node->name.size());
    const std::string cause = fmt::format(
        "{}: {}", node->op->name,
        skipped.why.substr(start == std::string::npos ? 0 : start + kBeforeCause.size()));
    auto known = std::ranges::find(causes, cause, &decltype(causes)::value_type::first);
    if (known == causes.end()) known = causes.insert(known, {cause, {}});
    known->second.push_back(node->name);
    ++count;
  }
  std::string lines;
  for (auto& [cause, nodes] : causes) {
    const std::size_t more = nodes.size() - std::min(nodes.size(), kMostNamed);
    nodes.resize(nodes.size() - more);
    lines += fmt::format("\n  {} At {}{}.", cause, fmt::join(nodes, ", "),
                         more > 0 ? fmt::format(" and {} more", more) : "");
  }
  if (count > 0)
    fail("{} cannot be converted to {}:{}", counted(count, "node"), builder.name(), lines);
  const auto isLeft = [&](const Node* node) { return node->isInFile() && !builder.owns(*node); };
  if (const auto left = std::ranges::count_if(graph.nodes(), isLeft); left > 0)
    fail("At this step, the conversion to {} has {} left", builder.name(), counted(left, "node"));
}

// What cannot be followed in one leap may be in two: up to the conversion, and through it.
Verification verdictOn(const History& history, const Model& model,
                       const std::vector<std::string>& outputs, bool isNarrowedNext) {
  // Half of what int8 loses in one rounding. The error of the narrowed model is measured too.
  constexpr double kToleranceBeforeNarrowing = 2e-3;
  const VerifyOptions options{.runsEveryRegion = true};
  Verification whole = verify(history.edited(), model, outputs, options);
  if (whole.outcome() == Agreement::Different && isNarrowedNext)
    return verify(history.edited(), model, outputs,
                  {.tolerance = kToleranceBeforeNarrowing, .runsEveryRegion = true});
  if (whole.outcome() != Agreement::Unchecked) return whole;
  const auto begins = std::ranges::find(history.steps(), model.dialect, &Step::dialect);
  const Model simplified = history.at(static_cast<int>(begins - history.steps().begin()));
  Verification first = verify(history.edited(), simplified, outputs, options);
  return first.outcome() == Agreement::Same ? verify(simplified, model, outputs, options) : first;
}

}  // namespace

std::vector<std::string> checkConversion(const Builder& builder, const History& history,
                                         int position, const std::vector<std::string>& outputs) {
  const int exact = lastExactPosition(history, position);
  const Model model = history.at(exact);
  checkIsWhole(builder, history, model.graph());
  const Verification verdict = verdictOn(history, model, outputs, exact < position);
  if (verdict.outcome() != Agreement::Same)
    fail("It does not verify against its source. {}", verdict.summary());
  std::vector<std::string> notes = builder.notesOn(model);
  std::set<DType> narrowed;
  forEachNodeBefore(history.edited(), outputs, [&](int, const Node& node) {
    if (const DType dtype = node.output().dtype; isFloating(dtype) && !builder.takes(dtype))
      narrowed.insert(dtype);
  });
  for (const DType dtype : narrowed)
    notes.push_back(
        fmt::format("It computes in float32 where its source does in {}.", toString(dtype)));
  if (model.signatureNames.size() > 1)
    notes.push_back(fmt::format("The source has {}, and only {} is converted.",
                                counted(model.signatureNames.size(), "signature"),
                                history.input().signatures.at(0).name));
  notes.insert(notes.begin(),
               fmt::format("Verified against the {} model. {}",
                           history.edited().dialect->format().name, verdict.summary()));
  return notes;
}

}  // namespace grapnel::conversion
