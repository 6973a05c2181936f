#pragma once

#include "core/graph/words.h"
#include "core/tflite/dialect.h"

namespace grapnel::tflite {

// The arithmetic and the activations that a user may insert by hand, without their inputs.
inline std::vector<Node> insertable() {
  std::vector<Node> nodes;
  forEachWord("ADD SUB MUL DIV RELU RELU6 LOGISTIC TANH",
              [&](std::string_view op) { nodes.push_back(make(op, {}).node); });
  nodes.push_back(make("SOFTMAX", {}, {{"beta", 1.0F}}).node);
  return nodes;
}

}  // namespace grapnel::tflite
