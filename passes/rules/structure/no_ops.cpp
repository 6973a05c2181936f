#include "passes/rules/structure/no_ops.h"

#include <ranges>

#include "core/analysis/weights.h"
#include "core/ops/ports.h"
#include "passes/driver/edit.h"

namespace grapnel {

namespace {

bool isAll(const Graph& graph, Port tensor, double value) {
  constexpr Dim kLargest = 1 << 16;
  const ConstantPtr constant = constantBehind(graph, tensor);
  return constant && isNumeric(constant->dtype) && constant->shape.elements() <= kLargest &&
         std::ranges::count(constant->dense().toDoubles(), value) == constant->shape.elements();
}

// Whether the operand gets no new dimensions, and no larger ones, from the other.
bool keepsShape(const Shape& operand, const Shape& other) {
  if (other.rank() == 0) return true;
  if (!other.hasRank() || other.rank() > operand.rank()) return false;
  return std::ranges::all_of(std::views::iota(-other.rank(), 0), [&](int axis) {
    return other[axis] == 1 || (other[axis] == operand[axis] && other[axis] != kUnknown);
  });
}

// The x of x + 0, x · 1 and the like.
std::optional<Port> besideNeutral(const Graph& graph, const Node& node) {
  const bool commutes = node.is(Kind::Add) || node.is(Kind::Multiply);
  if (!commutes && !node.is(Kind::Subtract) && !node.is(Kind::Divide) && !node.is(Kind::Power))
    return std::nullopt;
  const double neutral = node.is(Kind::Add) || node.is(Kind::Subtract) ? 0 : 1;
  for (int side = 0; side < (commutes ? 2 : 1); ++side)
    if (keepsShape(graph.inputType(node, side).shape, graph.inputType(node, 1 - side).shape) &&
        isAll(graph, node.inputs[1 - side], neutral))
      return node.inputs[side];
  return std::nullopt;
}

}  // namespace

void removeNoOps(Context& context, const Rule& rule, bool (*passesOn)(const Graph&, const Node&)) {
  carryOutEverywhere(context, rule, [&](const Context&, const Node& node) -> Match<Edit> {
    const Graph& graph = context.graph;
    if (!node.op->kernel || !node.isOperation() || node.inputs.empty() ||
        !hasDeclaredInputs(node) || context.keeps(node))
      return NotACandidate{};
    const std::optional<Port> source = node.is(Kind::Identity) || passesOn(graph, node)
                                           ? node.inputs[0]
                                           : besideNeutral(graph, node);
    if (!source) return NotACandidate{};
    return bypassing(
        node, *source,
        fmt::format("This {} gives {} back as it is.", node.op->name, graph.nameOf(*source)));
  });
}

}  // namespace grapnel
