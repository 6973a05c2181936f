#include "passes/rules/structure/reshapes.h"

#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "core/ops/ports.h"

namespace grapnel {

namespace {

bool isSizeOfAnInput(const Model& model, Dim size) {
  return std::ranges::any_of(modelInputs(model), [&](Port input) {
    return model.graph().find(input.node) &&
           std::ranges::count(model.graph().typeOf(input).shape.dims(), size) > 0;
  });
}

}  // namespace

std::optional<Dims> targetBetween(const Context& context, const Shape& from, const Shape& to) {
  if (!to.hasRank() || std::ranges::count(to.dims(), 0) > 0) return std::nullopt;
  Dims target = withMinusOne(to);
  if (std::ranges::count(target, -1) <= 1) return target;
  if (!context.dialect.reshapeCopiesSizes()) return std::nullopt;
  // A size that depends on the data may be 0, and beside that a −1 cannot be worked out.
  bool mayBeEmpty = false;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (target[axis] != -1 || to[axis] != from[axis] || to[axis] == kUnknown) continue;
    target[axis] = 0;
    mayBeEmpty = mayBeEmpty || !isSizeOfAnInput(context.model, to[axis]);
  }
  return std::ranges::count(target, -1) <= (mayBeEmpty ? 0 : 1) ? std::optional(target)
                                                                : std::nullopt;
}

Match<Edit> matchTarget(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!node.is(Kind::Reshape) || !hasDeclaredInputs(node) || constantBehind(graph, node.inputs[1]))
    return NotACandidate{};
  const std::optional<Dims> target =
      targetBetween(context, graph.inputType(node, 0).shape, node.output().shape);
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
    target = targetBetween(context, from, second.output().shape);
  if (!target) return NotACandidate{};
  return merging(first, second, context.dialect.reshape(x, *target, second.output().dtype));
}

Edit merging(const Node& first, const Node& second, const Blueprint& both) {
  return becoming(second, both,
                  fmt::format("{} follows {}, and one {} does the work of both.", second, first,
                              both.node.op->name));
}

}  // namespace grapnel
