#pragma once

#include "core/graph/model.h"

namespace grapnel {

// After an input of `model` has got sizes other than it had `before`: forgets the shapes that the
// file stores downstream, and opens the batch size wherever a constant spells it.
void followNewShape(Model& model, const Model& before, NodeId input);

// Removes those of these nodes that nothing reads, and then what only they read.
void dropUnread(Function& function, std::vector<Port> candidates);

}  // namespace grapnel
