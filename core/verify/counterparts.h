#pragma once

#include "core/graph/model.h"
#include "core/verify/flat_graph.h"

// What in one model answers to what in another, where names and types alone do not tell.
namespace grapnel {

using Renames = std::unordered_map<std::string, std::string>;
// The steps of one history keep names; two files are matched as `diff` matches them.
Renames renamesBetween(const Model& expected, const Model& got);

// A conversion may hold the same numbers as int8 that its source holds as uint8.
Port signedLike(FlatGraph& flat, Port tensor, Port other);

// Grappler spells loops and branches as TensorFlow 1's, whose parts answer to none of a function's.
bool lowersControlFlow(const Model& expected, const Model& got,
                       const std::vector<std::string>& outputs);

// `flat` stands for a loop or a branch of the model's main graph. Gives it as an op that runs by
// itself, and equals no other. The model must outlive it.
Node asOneOp(const Model& model, const Node& node, Node flat);

}  // namespace grapnel
