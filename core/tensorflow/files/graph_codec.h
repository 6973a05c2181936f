#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/tensorflow/files/node_run.h"
#include "core/tensorflow/files/proto/graph.pb.h"

namespace grapnel {

// Moves the nodes of a graph and of its library out of `message`, after those of `run`. Infers
// nothing.
Model decodeGraph(const NodeRun& run, tf::Graph& message);

// These put the main graph's nodes, and the functions', back into the message that `decodeGraph`
// emptied.
void encodeNodes(const Model& model, tf::Graph& message);
void encodeLibrary(const Model& model, tf::Graph& message);

// Gives the main graph's nodes as a row of small serialized GraphDefs, which read as one.
void streamNodes(const Model& model, const std::function<void(std::string_view)>& append);

// How the format names a tensor: "node:1" in a graph, "node:output:1" in a function.
std::string spellPort(const Node& producer, int index, bool inFunction);

}  // namespace grapnel
