#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/calls.h"
#include "core/graph/dialect.h"

namespace grapnel {

// Holds nodes against what their engine checks when it loads a graph. The model must outlive it.
class Validator {
 public:
  explicit Validator(const Model& model);

  // A sentence on how the node breaks the declaration of its op or of its function; empty if it
  // does not. Shapes are checked apart.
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

  const Model& model_;
  CallGraph calls_;
  Dialect::Checker checker_;
};

// For the dialects' checkers. Each gives a sentence on a breach, or else nothing.
std::string checkAttribute(const Node& node, const AttributeDeclaration& declared);
std::string checkType(const Graph& graph, const Node& node, int input, DType wanted);

// A sentence on an input or a function that the node names and the file lacks; empty if there is
// none.
std::string absenceAt(const Graph& graph, const CallGraph& calls, const Node& node);

}  // namespace grapnel
