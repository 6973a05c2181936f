#pragma once

#include "core/ops/invocation.h"

// What takes the place of an op that Grapnel cannot compute: a made-up function of the op, its
// attributes and its inputs. Where two sides agree with that, they agree with the true one.
namespace grapnel {

bool hasStandIn(const Node& node);
// Whether it has a stand-in, and only the values of these inputs tell the size of its result.
bool isSizedByData(const Node& node, const Tensors& inputs);
// The same for two nodes that are one function of their inputs, or that give the same here.
std::size_t keyOfStandIn(const Node& node, const Tensors& inputs);
// Fails where the rank of a result is not known.
Tensors standIn(const Node& node, const Tensors& inputs);

}  // namespace grapnel
