#pragma once

#include "core/analysis/liveness.h"
#include "core/graph/model.h"

namespace grapnel {

// The nodes of the main graph that must stay for these outputs to be served: what they need, and
// the saver and the initializers as far as they set state that those use. An initializer that only
// groups others may be among them without all of its members.
NodeSet essentialsFor(const Model& model, const std::vector<Port>& outputs);

}  // namespace grapnel
