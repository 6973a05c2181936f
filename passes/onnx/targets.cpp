#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "core/ops/ports.h"
#include "passes/onnx/simplify.h"

namespace grapnel::onnx {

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

}  // namespace grapnel::onnx
