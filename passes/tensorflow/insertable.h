#pragma once

#include "core/graph/words.h"
#include "core/tensorflow/dialect.h"

namespace grapnel {

// The arithmetic and the activations that a user may insert by hand, without their inputs.
inline std::vector<Node> insertableInTensorFlow() {
  std::vector<Node> nodes;
  forEachWord("AddV2 Sub Mul RealDiv Relu Relu6 Sigmoid Tanh Softmax",
              [&](std::string_view op) { nodes.push_back({.op = &tensorflowDialect().op(op)}); });
  return nodes;
}

}  // namespace grapnel
