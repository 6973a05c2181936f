#include "passes/rules/transposes/transposes.h"

#include "core/graph/order.h"
#include "passes/rules/transposes/permutation.h"
#include "passes/rules/transposes/tidy.h"

namespace grapnel::transposes {

void flipAll(Context& context, const Rule& sensitive, const Rule& agnostic,
             const FreedomOf& freedomOf) {
  const auto ruleFor = [&](const Node& node) -> const Rule& {
    return isSensitive(node) ? sensitive : agnostic;
  };
  const std::vector<Flip> flips = chooseFlips(context, sensitive, [&](const Node& node) {
    const Freedom freedom = freedomOf(node);
    return freedom == Freedom::Stays || context.permits(ruleFor(node), node) ? freedom
                                                                             : Freedom::Stays;
  });
  std::vector<NodeId> nodes(flips.size());
  std::ranges::transform(flips, nodes.begin(), &Flip::node);
  auto flip = flips.begin();
  context.visit(sensitive, nodes, [&](const Node& node) {
    while (flip->node != node.id) ++flip;
    const std::string order = describeOrder(flip->permutation);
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

void fold(Context& context, const FreedomOf& freedomOf) {
  mergeTransposes(context, kMerge);
  flipAll(context, kFormat, kPush, freedomOf);
  mergeTransposes(context, kMerge);
  absorbTransposes(context, kAbsorb);
}

}  // namespace grapnel::transposes
