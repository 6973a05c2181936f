#include <cmath>
#include <set>

#include "passes/tflite/builders/builders.h"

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
    if (onlyMoves(*node.op) ||
        node.isAnyOf({op::ADD, op::DIV, op::FILL, op::MUL, op::NEG, op::SELECT_V2, op::SUB}))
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
Port testForNaN(Lowering& to, Port x) {
  const Port isNaN = to.apply(Pointwise::NotEqual, {x, x});
  const Node& softmax = to.graph[x.node];
  if (!softmax.is(op::SOFTMAX) || !isMaskedByInfinity(to.graph, softmax.inputs[0])) return isNaN;
  const Port largest = to.reduced(cpu::Reduction::Max, softmax.inputs[0], {-1});
  return to.apply(Pointwise::Or, {isNaN, to.apply(Pointwise::LessEqual, largest,
                                                  std::numeric_limits<float>::lowest())});
}

}  // namespace grapnel::tflite
