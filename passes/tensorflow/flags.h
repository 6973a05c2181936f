#pragma once

#include "passes/driver/context.h"

namespace grapnel::freeze {

// The conditions of branches that the outputs need, where those follow from variables alone.
struct Flags {
  std::vector<NodeId> variables;
  // Each is a Switch or an If.
  std::vector<NodeId> branches;
};

Flags findFlags(const Context& context);

// Once the variables are constants, makes constants of the conditions too, and inlines each If.
void settleFlags(Context& context, const Flags& flags);

}  // namespace grapnel::freeze
