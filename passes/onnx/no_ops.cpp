#include "core/analysis/liveness.h"
#include "core/graph/words.h"
#include "core/onnx/ops/parameters.h"
#include "passes/onnx/simplify.h"
#include "passes/rules/transposes/chains.h"

namespace grapnel::onnx {

namespace {

bool isAll(const Dims& values, Dim value) {
  return std::ranges::count(values, value) == std::ssize(values);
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

}  // namespace

bool passesOn(const Graph& graph, const Node& node) {
  const TensorType& x = graph.inputType(node, 0);

  if (node.is(Kind::Cast) || node.is("CastLike"))
    return x.dtype != DType::Unknown && x.dtype == node.output().dtype;
  if (hasWord("Concat Max Mean Min Sum", node.op->name)) return node.inputCount() == 1;
  if (node.is("Relu")) return graph.producer(node, 0).op == node.op;
  if (node.is("Dropout"))
    return (!hasInput(graph, node, 2) || constantFlag(graph, node.inputs[2]) == false) &&
           std::ranges::all_of(graph.uses(node.id), [](const Use& use) { return use.output == 0; });
  return provablyEqual(x.shape, node.output().shape) && keepsOrder(graph, node);
}

}  // namespace grapnel::onnx
