#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/words.h"
#include "core/onnx/ops/parameters.h"
#include "core/ops/ports.h"
#include "passes/onnx/simplify.h"
#include "passes/rules/transposes/chains.h"

namespace grapnel::onnx {

namespace {

bool isAll(const Graph& graph, Port tensor, double value) {
  constexpr Dim kLargest = 1 << 16;
  const ConstantPtr constant = constantBehind(graph, tensor);
  return constant && isNumeric(constant->dtype) && constant->shape.elements() <= kLargest &&
         std::ranges::count(constant->dense().toDoubles(), value) == constant->shape.elements();
}

bool isAll(const Dims& values, Dim value) {
  return std::ranges::count(values, value) == std::ssize(values);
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

bool countsUp(const std::optional<Dims>& indices) {
  return indices && std::ranges::equal(*indices, std::views::iota(Dim{0}, std::ssize(*indices)));
}

// For a node whose result has the shape of its first input.
bool keepsOrder(const Graph& graph, const Node& node) {
  if (changesOnlyShape(graph, node) || hasWord("Expand Tile", node.op->name)) return true;
  if (node.is("Split")) return node.outputs.size() == 1;
  if (node.is("Gather")) return countsUp(knownIntegersOf(graph, node, "indices"));
  if (node.is("Slice")) {
    const auto ranges = sliceRanges(graph, node);
    return ranges &&
           std::ranges::all_of(*ranges, [](const SliceRange& range) { return range.stride == 1; });
  }
  if (node.is("Pad")) {
    const std::optional<Margins> margins = marginsOfPad(graph, node);
    return margins && isAll(margins->before, 0) && isAll(margins->after, 0);
  }
  if (hasWord("AveragePool MaxPool", node.op->name)) {
    const std::optional<Slide> slide = slideOf(graph, node);
    return slide && node.outputs.size() == 1 && isAll(slide->size, 1) && isAll(slide->strides, 1);
  }
  return hasWord("ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum", node.op->name);
}

bool passesOn(const Graph& graph, const Node& node) {
  const TensorType& x = graph.inputType(node, 0);
  if (node.is(Kind::Identity)) return true;
  if (node.is(Kind::Cast) || node.is("CastLike"))
    return x.dtype != DType::Unknown && x.dtype == node.output().dtype;
  if (hasWord("Concat Max Mean Min Sum", node.op->name)) return node.inputCount() == 1;
  if (node.is("Relu")) return graph.producer(node, 0).op == node.op;
  if (node.is("Dropout"))
    return (!hasInput(graph, node, 2) || constantFlag(graph, node.inputs[2]) == false) &&
           std::ranges::all_of(graph.uses(node.id), [](const Use& use) { return use.output == 0; });
  return provablyEqual(x.shape, node.output().shape) && keepsOrder(graph, node);
}

}  // namespace

Match<Edit> matchIdle(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  if (!node.op->kernel || !node.isOperation() || node.inputs.empty() || !hasDeclaredInputs(node) ||
      context.keeps(node))
    return NotACandidate{};
  const std::optional<Port> source =
      passesOn(graph, node) ? node.inputs[0] : besideNeutral(graph, node);
  if (!source) return NotACandidate{};
  return bypassing(
      node, *source,
      fmt::format("This {} gives {} back as it is.", node.op->name, graph.nameOf(*source)));
}

}  // namespace grapnel::onnx
