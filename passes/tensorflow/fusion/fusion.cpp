#include "passes/tensorflow/fusion/fusion.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/liveness.h"
#include "core/graph/order.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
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

struct Refusal {
  Rule rule;
  NodeId node;
  Declined declined;
};

// Like the remapper, it matches from the outputs up, so that the longest pattern wins. It then
// makes the fusions from the inputs down, the order in which people read a graph.
void fuseAll(Context& context, std::span<const Pattern> patterns) {
  const Dependencies dependencies(context.graph);
  std::vector<std::pair<Rule, Fusion>> plan;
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
      plan.emplace_back(pattern.rule, std::move(*match));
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
      plan, [](const auto& planned) { return planned.first.phase == kBias.phase; });
  for (auto& [rule, fusion] : plan) {
    Draft draft(context, context.graph[fusion.node]);
    fusion.edit(draft);
    draft.commit(rule, std::move(fusion.why), Unread::Stays);
  }
}

}  // namespace

Dependencies::Dependencies(const Graph& graph) : graph_(graph), order_(topologicalIds(graph)) {
  positions_.reserve(order_.size());
  for (std::size_t position = 0; const NodeId id : order_) positions_[id] = position++;
}

bool Dependencies::needs(const Node& later, const Node& earlier) const {
  const std::size_t floor = positions_.at(earlier.id);
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> open{later.id};
  while (!open.empty()) {
    const Node& node = graph_[open.back()];
    open.pop_back();
    if (node.id == earlier.id) return true;
    if (positions_.at(node.id) < floor || closesLoop(node) || !seen.insert(node.id).second)
      continue;
    std::ranges::copy(sourcesOf(node), std::back_inserter(open));
  }
  return false;
}

bool isBatchNorm(const Node& node) {
  return node.isAnyOf({op::FusedBatchNormV3, op::FusedBatchNormV2, op::FusedBatchNorm});
}

const Node& mainProducer(const Graph& graph, const Node& node, int input) {
  const bool main = input < node.inputCount() && node.inputs[input].index == 0;
  return graph.producer(node, main ? input : -1);
}

Obstacle cannotJoin(const Context& context, const Node& node) {
  if (context.target.kind == Target::Kind::Portable)
    return decline(
        "{} stays apart, because fused ops are private to TensorFlow and the target is portable",
        node);
  return firstOf(context.isElsewhere(node), context.isMalformed(node),
                 context.hasControlEdge(node));
}

Obstacle cannotVanish(const Context& context, const Node& node, const Node& reader) {
  if (node.dtype() != reader.dtype())
    return decline("{} is declared as {}, and {} as {}", node, node.dtype(), reader,
                   reader.dtype());
  return firstOf(cannotJoin(context, node), context.isKept(node),
                 context.hasOtherReader(node, reader));
}

Obstacle broadcasts(const Context& context, const Node& add, int sideInput) {
  const Shape& side = context.graph.inputType(add, sideInput).shape;
  const Shape& main = context.graph.inputType(add, 1 - sideInput).shape;
  if (provablyEqual(side, main)) return std::nullopt;
  return decline(
      "The side input {} of {} has the shape {}, which {} {}, and a fused op cannot broadcast",
      context.graph.producer(add, sideInput), add, side,
      compatible(side, main) ? "is not known to equal" : "is not", main);
}

void become(Node& node, OpName op, const Node& like) {
  node.op = &tensorflowOp(op);
  node.device = like.device;
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : like.attributes.items())
    if (std::ranges::count(node.op->signature.attributes, attribute.name,
                           &AttributeDeclaration::name) > 0)
      attributes.push_back(attribute);
  node.attributes = Attributes(std::move(attributes));
}

void run(Context& context) {
  fuseAll(context, kForward);
  // A gradient fuses only where its forward op has.
  if (!context.graph.idsWhere(isNormGradient).empty()) fuseAll(context, kBackward);
}

}  // namespace grapnel::fusion
