#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/format.h"
#include "core/graph/graph.h"

namespace grapnel {

struct ModelSource;

// Where a function is from that was taken over from another file of the same format.
struct FunctionSource {
  std::shared_ptr<const ModelSource> file;
  // Its place among the functions of that file.
  int index = 0;
};

// The main graph, or the body of a library function. In a body, nodes of their own stand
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
  // For a function that a pass made, the one that it is a copy of. It is empty until a step fills
  // it.
  int original = 0;
  // How many of its last arguments stand for tensors of the enclosing graph. Its callers pass those
  // last.
  int captured = 0;
  // The file holds it in a form that serves other calls too, so it cannot be rewritten in place.
  bool sealed = false;
  // A conversion has built it.
  bool isBuilt = false;
  // Null for one of the model's own file.
  std::shared_ptr<const FunctionSource> source;

  // The pinned nodes that are still there. In a function, they run for their effects.
  std::vector<NodeId> effects() const {
    std::vector<NodeId> left = pinned;
    std::erase_if(left, [&](NodeId id) { return !graph.find(id); });
    return left;
  }
};

// Whether it is declared for a later step to fill.
inline bool isUnfilled(const Function& function) {
  return (function.original != 0 || function.source || function.isBuilt) &&
         function.graph.size() == 0;
}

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

// What TensorFlow does with the main graph before anyone calls the model.
struct Loading {
  struct Asset {
    // It is fed the path of the file.
    NodeId node = 0;
    std::string file;
  };

  // First it runs this, which reads the checkpoint.
  std::optional<NodeId> restore;
  // Then these, which fill tables and may set variables anew.
  std::vector<NodeId> initializers;
  std::vector<Asset> assets;
  // What else the saver is known by: its file name, and the op that saves.
  std::vector<NodeId> saving;
  // Whether TensorFlow 2 rebuilds Python objects, and runs their functions in place of all that.
  bool hasObjects = false;
};

// The attribute of an input or an output whose layout was changed: its new order of dimensions.
constexpr std::string_view kBorderPermutation = "_grapnel_permutation";

class SourceFiles;

// What a file held besides its nodes. Each dialect derives its own.
struct ModelSource {
  // Set by the formats that models are converted to, which must tell their own from another's.
  const Format* format = nullptr;
  std::filesystem::path path;
  std::shared_ptr<const SourceFiles> files;
  // What the file says about itself, such as the program that made it. Some values may be empty.
  std::vector<std::pair<std::string, std::string>> metadata;
  // The graphs as they were read.
  std::deque<Function> original;
};

class Dialect;

// A value: copies share their nodes and weights.
struct Model {
  // The main graph comes first. Each stays where it is while a pass adds others.
  std::deque<Function> functions{1};
  std::vector<ModelSignature> signatures;
  // Of all that the file has, also those that were not read.
  std::vector<std::string> signatureNames;
  Loading loading;
  // What a user should know about how it was read, such as that its weights are absent.
  std::vector<std::string> notes;
  // Whether its file is to say nothing of the program that made it.
  bool omitsOrigins = false;
  NodeId nextId = 0;
  std::shared_ptr<const ModelSource> source;
  const Dialect* dialect = nullptr;

  const Graph& graph(int function = 0) const { return functions[function].graph; }
};

// The model as its file has it, before any assumption or step.
inline Model asRead(Model model) {
  if (model.source) model.functions = model.source->original;
  return model;
}

}  // namespace grapnel
