#pragma once

#include <functional>
#include <span>

#include "core/graph/graph.h"

namespace grapnel {

using InferNode = std::function<std::vector<TensorType>(const Graph&, const Node&)>;
using NodeReplaced = std::function<void(const NodePtr& before)>;

// Infers the outputs of `nodes`, and then of whatever those changes reach, round loops too.
// Reports each node that it is about to replace.
void propagateTypes(Graph& graph, std::span<const Node* const> nodes, const InferNode& infer,
                    const NodeReplaced& replaced);

}  // namespace grapnel
