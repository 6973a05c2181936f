#pragma once

#include <array>
#include <string>

#include "core/graph/graph.h"

namespace grapnel::tflite {

// The first version of the node's op that can do its work, for the nodes that rules build.
int lowestVersion(const Graph& graph, const Node& node);

// A release of the TensorFlow Lite runtime, as "2.9.0". LiteRT carries that count on.
class Release {
 public:
  // Reads as far as the text is a number of that form.
  explicit Release(std::string_view text = "");

  std::string text() const;
  auto operator<=>(const Release&) const = default;

 private:
  std::array<int, 3> numbers_{};
};

// The first release that runs the node at this version of its op.
Release oldestRuntimeFor(const Graph& graph, const Node& node, int version);

}  // namespace grapnel::tflite
