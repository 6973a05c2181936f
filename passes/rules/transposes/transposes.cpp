#include "passes/rules/transposes/transposes.h"

#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel::transposes {

void flipAll(Context& context, const Rule& sensitive, const Rule& agnostic,
             const FreedomOf& freedomOf, Reshapes reshapes) {
  const auto ruleFor = [&](const Node& node) -> const Rule& {
    return isSensitive(node) ? sensitive : agnostic;
  };
  const std::vector<Flip> flips = chooseFlips(
      context, sensitive,
      [&](const Node& node) {
        const Freedom freedom = freedomOf(node);
        return freedom == Freedom::Stays || context.permits(ruleFor(node), node) ? freedom
                                                                                 : Freedom::Stays;
      },
      reshapes);
  auto flip = flips.begin();
  context.visit(sensitive, transformed(flips, &Flip::node), [&](const Node& node) {
    while (flip->node != node.id) ++flip;
    const std::string order =
        describeOrder(flip->permutation.empty() ? flip->resultPermutation : flip->permutation);
    Draft draft(context, node);
    applyFlip(context, draft, *flip++);
    draft.commit(
        ruleFor(node),
        isSensitive(node)
            ? fmt::format("{} switches to {}. Transposes that meet it cancel, and new ones go "
                          "where none did.",
                          node, opposite(node.dataFormat()))
            : fmt::format(
                  "{} works in any layout, and the fewest bytes are transposed with it in {}.",
                  node, order));
  });
}

void fold(Context& context, const FreedomOf& freedomOf, Reshapes reshapes) {
  mergeTransposes(context, kMerge);
  flipAll(context, kFormat, kPush, freedomOf, reshapes);
  mergeTransposes(context, kMerge);
  absorbTransposes(context, kAbsorb);
}

void foldThroughReshapes(Context& context) {
  // Each round lets the transposes cross one more reshape.
  constexpr int kMostRounds = 4;
  const auto anyMayFlip = [](const Node&) { return Freedom::MayFlip; };
  for (int round = 0, steps = -1;
       round < kMostRounds && std::exchange(steps, context.steps()) != context.steps(); ++round) {
    shortenChains(context, kChain);
    absorbIntoWeights(context, kWeights);
    if (round > 0) crossReshapes(context, kCross);
    fold(context, anyMayFlip);
    sinkTransposes(context, kSink);
    if (round == 0) steps = -1;
  }
  // Reshapes join the cut last. It weighs only the first permutation that reaches a tensor, and
  // one that came through a reshape could displace a better one.
  fold(context, anyMayFlip, Reshapes::MayFlip);
  shortenChains(context, kChain);
  absorbIntoWeights(context, kWeights);
  crossDenseLayers(context, kDense);
  explainTransposes(context, kAbsorb);
}

}  // namespace grapnel::transposes
