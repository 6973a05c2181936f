#pragma once

#include <map>

#include "core/analysis/state.h"
#include "passes/driver/draft.h"

namespace grapnel::freeze {

// Makes a reader of a variable take this value instead.
void readFromValue(Draft& draft, const VariableUse& use, Port value);

// Makes the functions of a call take values where they took variables.
class ValueArguments {
 public:
  // By the caller's input.
  using Values = std::map<int, ConstantPtr>;

  explicit ValueArguments(const CallGraph& calls) : calls_(calls) {}

  // Adds the functions, in steps of their own, and gives the node that calls them. Its inputs are
  // still the variables.
  Node callerFor(Context& context, Node caller, const Values& values);

 private:
  using Types = std::map<int, std::pair<DType, Dims>>;
  std::string copyTaking(Context& context, const Call& call, const Values& values);

  const CallGraph& calls_;
  std::map<std::pair<int, Types>, std::string> copies_;
};

}  // namespace grapnel::freeze
