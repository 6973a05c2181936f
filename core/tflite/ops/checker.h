#pragma once

#include <string>

#include "core/graph/graph.h"

namespace grapnel::tflite {

// Each gives a sentence, or else nothing: on what LiteRT would refuse at a node, and on the nodes
// that are still another format's.
std::string breachAt(const Graph& graph, const Node& node);
std::string whatIsNotConverted(const Graph& graph);

}  // namespace grapnel::tflite
