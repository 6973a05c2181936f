#include "passes/rules/structure/simplify.h"

#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "passes/rules/numeric/constants.h"

namespace grapnel {

namespace {

// A Reshape to [n, −1] cannot run where n is 0, so its other target sizes may be taken as nonzero.
Dims sizesNeverZero(const Graph& graph, const Node& node) {
  const std::optional<Dims>& target = graph.inputType(node, 1).values;
  if (!node.is(Kind::Reshape) || !target || std::ranges::count(*target, -1) == 0) return {};
  Dims sizes = *target;
  for (int axis = 0; axis < std::ssize(sizes); ++axis)
    if (sizes[axis] == 0) sizes[axis] = node.output().shape[axis];
  return sizes;
}

// The sizes with which a Reshape gives the node's result from that shape, at every size; empty if
// no constant does.
std::optional<Dims> targetFor(const Context& context, const Shape& from, const Node& node) {
  const Shape& to = node.output().shape;
  if (!to.hasRank() || std::ranges::count(to.dims(), 0) > 0) return std::nullopt;
  Dims target = withMinusOne(to);
  if (std::ranges::count(target, -1) <= 1) return target;
  if (!context.dialect.reshapeCopiesSizes()) return std::nullopt;
  // Beside a size of 0, a −1 cannot be worked out.
  const Dims neverZero = sizesNeverZero(context.graph, node);
  bool mayBeEmpty = false;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (target[axis] != -1 || to[axis] != from[axis] || to[axis] == kUnknown) continue;
    target[axis] = 0;
    mayBeEmpty = mayBeEmpty || std::ranges::count(neverZero, to[axis]) == 0;
  }
  return std::ranges::count(target, -1) <= (mayBeEmpty ? 0 : 1) ? std::optional(target)
                                                                : std::nullopt;
}

Match<Edit> matchTarget(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!node.is(Kind::Reshape) || !hasDeclaredInputs(node) || constantBehind(graph, node.inputs[1]))
    return NotACandidate{};
  const std::optional<Dims> target = targetFor(context, graph.inputType(node, 0).shape, node);
  if (!target)
    return decline("{} gives the shape {}, whose open sizes no constant can spell", node,
                   node.output().shape);
  return Edit{
      fmt::format(
          "{} always gives the shape {}, which the constant {} spells without computing it.", node,
          node.output().shape, toString(AttributeValue(*target))),
      [&node, target](Draft& draft) {
        draft.become(node.id, draft.dialect.reshape(node.inputs[0], *target, node.output().dtype));
      }};
}

}  // namespace

Match<Edit> mergeReshapes(const Context& context, const Node& first, const Node& second,
                          bool (*reshapes)(const Graph&, const Node&)) {
  const Graph& graph = context.graph;
  const Port x = first.inputs[0];
  const Shape& from = graph.typeOf(x).shape;
  if (provablyEqual(from, second.output().shape))
    return bypassing(
        second, x,
        fmt::format("{} undoes {}, so its readers can do without either.", second, first));
  const bool onlyReshapesRead = std::ranges::all_of(graph.uses(first.id), [&](const Use& use) {
    return use.input == 0 && reshapes(graph, graph[use.consumer]);
  });
  if (!onlyReshapesRead) return NotACandidate{};
  std::optional<Dims> target =
      second.is(Kind::Reshape) ? graph.inputType(second, 1).values : std::nullopt;
  if (!target || !allKnown(*target) || std::ranges::count(*target, 0) > 0)
    target = targetFor(context, from, second);
  if (!target) return NotACandidate{};
  return merging(first, second, context.dialect.reshape(x, *target, second.output().dtype));
}

Edit merging(const Node& first, const Node& second, const Blueprint& both) {
  return becoming(second, both,
                  fmt::format("{} follows {}, and one {} does the work of both.", second, first,
                              both.node.op->name));
}

void simplifying::foldConstantsAndTargets(Context& context) {
  constants::fold(context, kConstant, [&](const Node& node) {
    carryOut(context, kTarget, node, matchTarget(context, node));
  });
}

void simplifying::inRounds(const Context& context, const std::function<void()>& round) {
  constexpr int kMostRounds = 8;
  for (int count = 0, steps = -1;
       count < kMostRounds && std::exchange(steps, context.steps()) != context.steps(); ++count)
    round();
}

}  // namespace grapnel
