#include "passes/rules/structure/simplify.h"

#include "passes/rules/numeric/constants.h"
#include "passes/rules/structure/reshapes.h"

namespace grapnel::simplifying {

void foldConstantsAndTargets(Context& context) {
  constants::fold(context, kConstant, [&](const Node& node) {
    carryOut(context, kTarget, node, matchTarget(context, node));
  });
}

void inRounds(const Context& context, const std::function<void()>& round) {
  constexpr int kMostRounds = 8;
  for (int count = 0, steps = -1;
       count < kMostRounds && std::exchange(steps, context.steps()) != context.steps(); ++count)
    round();
}

}  // namespace grapnel::simplifying
