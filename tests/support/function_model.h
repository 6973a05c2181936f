#pragma once

#include "tests/support/net.h"

namespace grapnel::test {

// A library with one function, f(x) = Relu(AvgPool(x)) + x, and a main graph of the given nodes
// after an input named image.
inline std::string textWithFunction(const std::string& nodes) {
  const std::string typed = "attr { key: 'T' value { type: DT_FLOAT } }";
  const std::string ones = " value { list { i: [1, 1, 1, 1] } } }";
  return textNode("node", "image", "Placeholder", {},
                  "attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'shape' value { "
                  "shape { dim [{ size: 2 }, { size: 6 }, { size: 8 }, { size: 4 }] } } }") +
         nodes +
         "library { function { signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } "
         "output_arg { name: 'y' type: DT_FLOAT } }\n" +
         textNode("node_def", "pool", "AvgPool", {"x"},
                  typed + "attr { key: 'ksize'" + ones + "attr { key: 'strides'" + ones +
                      "attr { key: 'padding' value { s: 'SAME' } }") +
         textNode("node_def", "relu", "Relu", {"pool:output:0"}, typed) +
         textNode("node_def", "sum", "AddV2", {"relu:activations:0", "x"}, typed) +
         "ret { key: 'y' value: 'sum:z:0' } } }";
}

inline std::string textCall(std::string_view name, const std::string& input,
                            std::string_view op = "PartitionedCall") {
  return textNode("node", name, op, {input},
                  "attr { key: 'f' value { func { name: 'f' } } } attr { key: 'Tin' value { list { "
                  "type: DT_FLOAT } } } attr { key: 'Tout' value { list { type: DT_FLOAT } } }");
}

}  // namespace grapnel::test
