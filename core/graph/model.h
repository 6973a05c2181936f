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

// The attribute of an input or an output whose layout was changed: its new order of dimensions.
constexpr std::string_view kBorderPermutation = "_grapnel_permutation";

// What a file held besides its nodes. Only core/formats looks inside.
struct ModelSource;

// A value: copies share their nodes and weights.
struct Model {
  // The main graph comes first.
  std::vector<Function> functions{1};
  std::vector<ModelSignature> signatures;
  // Of all that the file has, also those that were not read.
  std::vector<std::string> signatureNames;
  // What a user should know about how it was read, such as that its weights are absent.
  std::vector<std::string> notes;
  NodeId nextId = 0;
  std::shared_ptr<const ModelSource> source;

  const Graph& graph(int function = 0) const { return functions[function].graph; }
};

}  // namespace grapnel
