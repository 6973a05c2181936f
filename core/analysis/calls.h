#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/graph/model.h"

namespace grapnel {

// A node's reference to a library function.
struct Call {
  int function = 0;
  // These three are those of `Callee`.
  bool direct = false;
  int firstInput = 0;
  bool compiled = false;
};

// Which library functions the nodes of a model refer to.
class CallGraph {
 public:
  explicit CallGraph(const Model& model);
  // Of a function that is added to the end of the model.
  void declare(const std::string& name);

  bool has(const std::string& function) const { return indices_.contains(function); }
  // For a While node, the condition comes first, then the body; for an If, `then` and `else`.
  std::vector<Call> callsOf(const Node& node) const;
  // Each function after all that refer to it. Recursive ones, and what they call, come last.
  const std::vector<int>& callersFirst() const { return order_; }
  bool isUnderRecursion(int function) const { return underRecursion_[function]; }

 private:
  std::unordered_map<std::string, int> indices_;
  std::vector<int> order_;
  std::vector<bool> underRecursion_;
};

// An If or a Case.
bool isBranch(const Node& node);

// How many tensors a Loop or a Scan carries from round to round; empty if its body does not fit it.
std::optional<int> carriedBy(const Node& loop, const Function& body);

// A shortest chain of calls from the main graph to the function; just those two if there is none.
std::vector<int> trailOfCalls(const Model& model, int function);

}  // namespace grapnel
