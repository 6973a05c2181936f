#pragma once

#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/tensorflow/files/proto/graph.pb.h"

namespace grapnel {

// Moves the nodes of a graph and of its library out of `message`. Infers nothing.
Model decodeGraph(tf::Graph& message);

// Puts the model's nodes back into the message that `decodeGraph` emptied.
void encodeGraph(const Model& model, tf::Graph& message);

// How the format names a tensor: "node:1" in a graph, "node:output:1" in a function.
std::string spellPort(const Node& producer, int index, bool inFunction);

}  // namespace grapnel
