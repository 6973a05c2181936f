#pragma once

#include <string>
#include <vector>

#include "core/graph/dialect.h"
#include "core/history/step.h"

namespace grapnel::editing {

// An output of a node, at which an edit may be made.
struct Site {
  Site(const Model& model, int function, Port at)
      : model(model),
        function(function),
        at(at),
        graph(model.graph(function)),
        node(graph[at.node]) {}

  const TensorType& type() const { return graph.typeOf(at); }
  std::string tensor() const { return graph.nameOf(at); }

  const Model& model;
  int function;
  Port at;
  const Graph& graph;
  const Node& node;
};

// Whether nodes stand for the outputs. TensorFlow has only signatures that name them.
bool hasResultNodes(const Model& model);
// Whether the tensor is an output of the model, or a node for one reads it.
bool isOutput(const Model& model, Port tensor);
// The tensor of that name; for an output, the one behind its node. Fails where there is none.
Port findTensor(const Graph& graph, const std::string& name);

// One hand edit in the making, on a copy of the model. Unlike a rule, it may move the model's
// borders, and may leave defects.
class Editor {
 public:
  // From here on, a TensorFlow model's outputs are those of its signatures, and no longer whatever
  // nothing reads. If `keep` names any, they are these.
  Editor(const Model& before, int function, const std::vector<std::string>& keep);
  Editor(const Editor&) = delete;

  // These leave the types as they were, but for that of the node itself.
  Port add(Node node, const std::string& name, NodeId origin);
  void put(Node node);
  void redirectOutputs(Port from, Port to);
  void addOutput(Port tensor, std::size_t signature = 0);
  // Removes those of these nodes that nothing reads and no output is, and then what only they read.
  void dropUnread(std::vector<Port> candidates);
  // `name`, with a suffix if a node or a tensor has it.
  std::string freeName(const std::string& name) const;

  // Settles the borders, and infers the shapes again.
  Model finish();

  Model model;
  const int function;
  Graph& graph;
  const Dialect& dialect;
  std::vector<Origin> origins;

 private:
  void declare(const std::vector<Port>& outputs);
  void pinBorders(bool inputsToo = false);
  void settleInputs(ModelSignature& signature);
  void freeNamesOfResults();
  void retypeResults();

  const Model& before_;
  // What the main graph pins for other reasons than its signatures.
  std::vector<NodeId> otherPins_;
};

}  // namespace grapnel::editing
