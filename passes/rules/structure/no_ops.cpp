#include <ranges>

#include "core/analysis/weights.h"
#include "core/ops/meaning.h"
#include "core/ops/queries.h"
#include "passes/driver/edit.h"
#include "passes/rules/structure/simplify.h"
#include "passes/rules/transposes/tidy.h"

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

// For a result that has the shape of its input.
bool movesNoElement(const Graph& graph, const Node& node, const Meaning& work) {
  using namespace meaning;
  const auto isPlain = [](const SliceRange& range) { return range.stride == 1; };
  const auto areAll = [](const Dims& values, Dim value) {
    return values == Dims(values.size(), value);
  };
  if (const auto* gather = work.get<Gather>()) {
    const ConstantPtr indices = constantBehind(graph, gather->indices);
    return indices && gather->batchDims == 0 &&
           integersIn(indices->dense()) == countingUp(0, indices->shape.elements());
  }
  if (const auto* slice = work.get<Slice>())
    return slice->ranges && std::ranges::all_of(*slice->ranges, isPlain);
  if (const auto* pad = work.get<Pad>()) return pad->margins && areAll(pad->margins->before, 0);
  if (const auto* pool = work.get<Pool>())
    return !pool->givesIndices && areAll(pool->slide.size, 1) && areAll(pool->slide.strides, 1);
  if (const auto* reduce = work.get<Reduce>()) return !reduce->before && !reduce->after;
  if (const auto* split = work.get<Split>()) return split->count == 1 && split->x == node.inputs[0];
  return changesOnlyShape(graph, node) || work.get<Expand>() || work.get<Tile>();
}

// Whether the node gives its first input back as it is.
bool passesOn(const Graph& graph, const Node& node) {
  using namespace meaning;
  const TensorType& x = graph.inputType(node, 0);
  if (x.dtype == DType::Unknown || x.dtype != node.output().dtype ||
      x.quantization != node.output().quantization || !node.reader().activation(node).isNone() ||
      !node.reader().caveat(graph, node).empty())
    return false;
  const Meaning work = meaningOf(graph, node);
  if (work.get<Cast>()) return true;
  if (const auto* concat = work.get<Concat>()) return concat->parts.size() == 1 && !concat->stacks;
  if (const auto* elementwise = work.get<Elementwise>())
    return elementwise->function == Pointwise::Relu
               ? graph.producer(node, 0).op == node.op
               : !isUnary(elementwise->function) && node.inputCount() == 1;
  if (const auto* dropout = work.get<Dropout>())
    return (!dropout->isTraining.tensor ||
            constantFlag(graph, *dropout->isTraining.tensor) == false) &&
           std::ranges::all_of(graph.uses(node.id), [](const Use& use) { return use.output == 0; });
  return provablyEqual(x.shape, node.output().shape) && movesNoElement(graph, node, work);
}

}  // namespace

void removeNoOps(Context& context, const Rule& rule) {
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
