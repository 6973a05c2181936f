#include <algorithm>
#include <unordered_set>

#include "passes/tensorflow/fusion/fusion.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::fusion {
namespace {

struct Pattern {
  Rule rule;
  Matcher match;
};

// In the order in which the remapper tries them.
constexpr Pattern kForward[] = {{kBiasAdd, matchBiasAdd},         {kBias, matchBias},
                                {kSqueezeBias, matchSqueezeBias}, {kConvNorm, matchConvNorm},
                                {kNormRelu, matchNormRelu},       {kNormAddRelu, matchNormAddRelu}};
constexpr Pattern kBackward[] = {{kNormGradient, matchNormGradient}};

struct Planned {
  Rule rule;
  Fusion fusion;
};

struct Refusal {
  Rule rule;
  NodeId node;
  Declined declined;
};

// Like the remapper, it matches from the outputs up, so that the longest pattern wins. It then
// makes the fusions from the inputs down, the order in which people read a graph.
void fuseAll(Context& context, std::span<const Pattern> patterns) {
  const Dependencies dependencies(context.graph);
  std::vector<Planned> plan;
  std::vector<Refusal> refusals;
  std::unordered_set<NodeId> taken;
  const auto isTaken = [&](NodeId id) { return taken.contains(id); };

  const std::vector<NodeId> upwards(dependencies.order().rbegin(), dependencies.order().rend());
  context.visit(patterns.front().rule, upwards, [&](const Node& last) {
    if (isTaken(last.id)) return;
    const std::size_t refusedBefore = refusals.size();
    for (const Pattern& pattern : patterns) {
      Match<Fusion> match = pattern.match(context, dependencies, last);
      if (const Declined* declined = match.declined())
        refusals.push_back({pattern.rule, last.id, *declined});
      if (!match || std::ranges::any_of(match->members, isTaken)) continue;
      if (!context.accept(pattern.rule, context.graph[match->node], match)) continue;
      taken.insert(match->members.begin(), match->members.end());
      plan.push_back({pattern.rule, std::move(*match)});
      // A node that has fused needs no excuse for the patterns that it did not fit.
      refusals.resize(refusedBefore);
      return;
    }
  });

  std::ranges::reverse(refusals);
  for (const Refusal& refusal : refusals)
    context.skip(refusal.rule, context.graph[refusal.node], refusal.declined);
  std::ranges::reverse(plan);
  std::ranges::stable_partition(
      plan, [](const Planned& planned) { return planned.rule.phase == kBias.phase; });
  for (Planned& planned : plan) {
    Draft draft(context, context.graph[planned.fusion.node]);
    planned.fusion.edit(draft);
    draft.commit(planned.rule, std::move(planned.fusion.why), Unread::Stays);
  }
}

}  // namespace

void run(Context& context) {
  fuseAll(context, kForward);
  // A gradient fuses only where its forward op has.
  if (!context.graph.idsWhere(isNormGradient).empty()) fuseAll(context, kBackward);
}

}  // namespace grapnel::fusion
