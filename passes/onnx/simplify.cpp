#include "passes/onnx/simplify.h"

#include "names/onnx.h"
#include "passes/rules/structure/duplicates.h"
#include "passes/rules/structure/no_ops.h"
#include "passes/rules/structure/simplify.h"

namespace grapnel::onnx {

namespace {

// Two dropouts draw apart, and engines want each quantized op to have its own pair.
bool mayMerge(const Node& node) {
  return !node.is(op::Dropout) && !node.has(Trait::MarksQuantization);
}

}  // namespace

void simplify(Context& context) {
  using namespace simplifying;
  inRounds(context, [&] {
    foldConstantsAndTargets(context);
    removeNoOps(context, kIdle);
    carryOutEverywhere(context, kMerge, matchMerge);
    mergeDuplicates(context, kDuplicate, mayMerge);
    carryOutEverywhere(context, kSplit, matchSplit);
  });
}

}  // namespace grapnel::onnx
