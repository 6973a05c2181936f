#include "passes/tflite/conversion/exporting.h"

#include "core/analysis/units.h"
#include "core/tflite/ops/checker.h"
#include "core/tflite/ops/ops.h"
#include "core/verify/verify.h"
#include "kernels/error.h"
#include "passes/tflite/conversion/convert.h"
#include "passes/tflite/conversion/infinities.h"

namespace grapnel::tflite {

namespace {

void checkIsWhole(const History& history, const Graph& graph) {
  std::string refusals;
  std::size_t count = 0;
  for (const Rewrite& skipped : history.skipped()) {
    const NodePtr& node = graph.find(skipped.node->id);
    if (skipped.pass != kLower.pass || !node || isTfLite(*node)) continue;
    refusals += "\n  " + skipped.why;
    ++count;
  }
  if (count > 0) fail("{} cannot be converted to TFLite:{}", counted(count, "node"), refusals);
  if (const std::string left = whatIsNotConverted(graph); !left.empty())
    fail("At this step, {}", left);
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

std::vector<std::string> checkConversion(const History& history, int position,
                                         const std::vector<std::string>& outputs) {
  const Model model = history.at(position);
  checkIsWhole(history, model.graph());
  const Verification verdict = verdictOn(history, model, outputs);
  if (verdict.outcome() != Agreement::Same)
    fail("It does not verify against its source. {}", verdict.summary());
  std::vector<std::string> notes{"Verified against the ONNX model. " + verdict.summary()};
  for (const Node* node : model.graph().nodes()) {
    if (!node->constant() || !holdsInfinity(*node->constant())) continue;
    notes.push_back(fmt::format(
        "{} holds an infinity, and LiteRT's sums and products stop at the largest float: a softmax "
        "that is masked whole gives equal shares there, and not NaN.",
        node->name));
    break;
  }
  return notes;
}

}  // namespace grapnel::tflite
