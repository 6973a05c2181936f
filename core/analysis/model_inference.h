#pragma once

#include <functional>
#include <span>

#include "core/graph/graph.h"
#include "core/graph/model.h"

namespace grapnel {

// Infers every tensor's type afresh. A function's arguments get what holds for all its callers.
// Fails on a cycle that is no loop.
void inferModel(Model& model);

using InferNode = std::function<std::vector<TensorType>(const Graph&, const Node&)>;
using NodeReplaced = std::function<void(const NodePtr& before)>;

// Infers the outputs of `nodes`, and then of whatever those changes reach, round loops too.
// Reports each node that it is about to replace.
void propagateTypes(Graph& graph, std::span<const Node* const> nodes, const InferNode& infer,
                    const NodeReplaced& replaced);

// A symbol made inside a function stands for another number in each call, so it becomes unknown.
void keepOnlySymbolsOf(const std::vector<TensorType>& arguments, std::vector<TensorType>& results);

}  // namespace grapnel
