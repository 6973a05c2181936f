#include "passes/tflite/conversion/infinities.h"

#include <cmath>

#include "core/graph/words.h"
#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace {

// Whether an infinite constant reaches the tensor through the ops that apply masks.
bool isMaskedByInfinity(const Graph& graph, Port tensor) {
  constexpr std::size_t kMostSeen = 256;
  std::set<NodeId> seen;
  for (std::vector open{tensor}; !open.empty() && seen.size() < kMostSeen;) {
    const Node& node = graph[open.back().node];
    open.pop_back();
    if (!isTfLite(node) || !isFloating(node.output().dtype) || !seen.insert(node.id).second)
      continue;
    if (node.constant() && holdsInfinity(*node.constant())) return true;
    if (onlyMoves(*node.op) || hasWord("ADD DIV FILL MUL NEG SELECT_V2 SUB", node.op->name))
      std::ranges::copy(node.inputs, std::back_inserter(open));
  }
  return false;
}

}  // namespace

bool holdsInfinity(const Constant& constant) {
  return isFloating(constant.dtype) &&
         std::ranges::any_of(constant.dense().toDoubles(),
                             [](double value) { return std::isinf(value); });
}

// PyTorch's attention looks for the rows that its mask covers whole, where ONNX's softmax gives
// NaN. LiteRT's gives equal shares, so those rows are told by their largest value.
Port testForNaN(Lowering& to) {
  const Port x = to.input(0);
  const Port isNaN = to.op("NOT_EQUAL", {x, x});
  const Node& softmax = to.graph[x.node];
  if (!softmax.is("SOFTMAX") || !isMaskedByInfinity(to.graph, softmax.inputs[0])) return isNaN;
  const Port largest = to.op("REDUCE_MAX", {softmax.inputs[0], to.integers({to.rankOf(x) - 1})},
                             {{"keep_dims", true}});
  const Port isCovered =
      to.op("LESS_EQUAL", {largest, to.number(std::numeric_limits<float>::lowest())});
  return to.op("LOGICAL_OR", {isNaN, isCovered});
}

}  // namespace grapnel::tflite
