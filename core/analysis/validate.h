#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/graph/tensor_name.h"

namespace grapnel {

// Holds nodes against what TensorFlow checks when it imports a graph. The model must outlive it.
class Validator {
 public:
  explicit Validator(const Model& model);

  // A sentence on how the node breaks the declaration of its op or of its function; empty if it
  // does not. Shapes are the business of `shapeConflictAt`.
  std::string breachAt(int function, const Node& node) const;

  struct Defect {
    int function = 0;
    NodePtr node;
    std::string message;
  };
  // Breaches, conflicts of shapes, and inputs and functions that are absent.
  std::vector<Defect> defects() const;

 private:
  std::string checkCalls(const Graph& graph, const Node& node) const;
  std::string checkColocations(const Node& node) const;

  const Model& model_;
  CallGraph calls_;
  mutable std::optional<NameIndex> names_;
};

// A sentence on an input or a function that the node names and the file lacks; empty if there is
// none.
std::string absenceAt(const Graph& graph, const CallGraph& calls, const Node& node);

}  // namespace grapnel
