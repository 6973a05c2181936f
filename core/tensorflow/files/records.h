// What is kept from a file so that it can be written back as it was, and the way to a model and
// back.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/graph/model.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

class NodeRun;

struct NodeRecord : NodeSource {
  // The serialized fields that Node has no place for.
  std::string otherFields;
  // Where the file spelled the inputs otherwise than we would ("x:0" for "x"): both spellings.
  std::vector<std::string> usualInputs;
  std::vector<std::string> spelledInputs;
  // In a function, the names ("output:0") of those outputs that no registered signature names.
  std::map<int, std::string> outputNames;
  // Of a feed point: the tensor that callers feed, which its readers name in the file.
  Port fed;
};

struct FileRecord : ModelSource {
  Container container = Container::GraphDef;

  // The file without the model's nodes, wrapped as a SavedModel whatever its container.
  tf::SavedModel shell;
  int metaGraph = 0;

  // Where the variables came from, if they did.
  std::filesystem::path checkpoint;
};

// Null for a node or a model that was built here.
inline const NodeRecord* recordOf(const Node& node) {
  return static_cast<const NodeRecord*>(node.source.get());
}
inline const FileRecord* recordOf(const Model& model) {
  return model.dialect == &tensorflowDialect() ? static_cast<const FileRecord*>(model.source.get())
                                               : nullptr;
}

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
