#include "passes/onnx/simplify.h"

#include "passes/rules/numeric/constants.h"
#include "passes/rules/structure/duplicates.h"
#include "passes/rules/structure/no_ops.h"
#include "passes/rules/structure/reshapes.h"

namespace grapnel::onnx {

namespace {

// Two dropouts draw apart, and engines want each quantized op to have its own pair.
bool mayMerge(const Node& node) {
  return !node.is("Dropout") && !node.has(Trait::MarksQuantization);
}

}  // namespace

void simplify(Context& context) {
  constexpr int kMostRounds = 8;
  for (int round = 0, steps = -1;
       round < kMostRounds && std::exchange(steps, context.steps()) != context.steps(); ++round) {
    constants::fold(context, kConstant, [&](const Node& node) {
      carryOut(context, kTarget, node, matchTarget(context, node));
    });
    removeNoOps(context, kIdle, passesOn);
    carryOutEverywhere(context, kMerge, matchMerge);
    mergeDuplicates(context, kDuplicate, mayMerge);
    carryOutEverywhere(context, kSplit, matchSplit);
  }
}

}  // namespace grapnel::onnx
