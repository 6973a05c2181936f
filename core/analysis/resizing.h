#pragma once

#include "core/graph/model.h"

namespace grapnel {

// After an input of `model` has got sizes other than it had `before`: forgets the shapes that the
// file stores downstream, and opens the batch size wherever a constant spells it.
void followNewShape(Model& model, const Model& before, NodeId input);

// After any change to `model`, whose types have been inferred since: forgets the shapes that the
// file stores wherever they may no longer hold, and infers the types again.
void forgetStaleShapes(Model& model, const Model& before);

// Makes the readers of `from`, but for the node of `to`, read `to`. Their types stay as they were.
void redirectReaders(Graph& graph, Port from, Port to);
// Removes those of these nodes that nothing reads, and then what only they read.
void dropUnread(Function& function, std::vector<Port> candidates);

}  // namespace grapnel
