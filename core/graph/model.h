#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace grapnel {

// The main graph, or the body of a library function. In a body, `_Arg` and `_Retval` nodes stand
// for the arguments and the results.
struct Function {
  // Empty for the main graph.
  std::string name;
  Graph graph;
  std::vector<NodeId> arguments;
  std::vector<NodeId> results;
  // Nodes that the file refers to from outside the graph, so that they must stay as they are.
  std::vector<NodeId> pinned;
  // Programs can call it directly, with any arguments of the declared shapes.
  bool exported = false;
};

// A named way to call a model: which tensors it is fed and which it gives back.
struct ModelSignature {
  struct Tensor {
    std::string key;
    Port port;
  };
  std::string name;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

// What a file held besides its nodes. Only core/formats looks inside.
struct ModelSource;

// A value: copies share their nodes and weights.
struct Model {
  // The main graph comes first.
  std::vector<Function> functions{1};
  std::vector<ModelSignature> signatures;
  NodeId nextId = 0;
  std::shared_ptr<const ModelSource> source;

  const Graph& graph(int function = 0) const { return functions[function].graph; }
};

}  // namespace grapnel
