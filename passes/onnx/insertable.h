#pragma once

#include "core/graph/words.h"
#include "core/onnx/dialect.h"

namespace grapnel::onnx {

// The arithmetic and the activations that a user may insert by hand after a tensor of this rank,
// without their inputs.
inline std::vector<Node> insertable(const Dialect& dialect, int rank) {
  std::vector<Node> nodes;
  forEachWord("Add Sub Mul Div Relu Sigmoid Tanh",
              [&](std::string_view op) { nodes.push_back(make(dialect, op, {}).node); });
  // Before opset 13, it would work on all dimensions but the first.
  nodes.push_back(make(dialect, "Softmax", {}, {{"axis", Dim{std::max(rank, 0) - 1}}}).node);
  return nodes;
}

}  // namespace grapnel::onnx
