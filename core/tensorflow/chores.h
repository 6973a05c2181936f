#pragma once

#include <unordered_map>

#include "core/graph/model.h"

namespace grapnel {

// What a TensorFlow graph holds besides its network. A node that serves several has the last.
enum class Chore : std::uint8_t {
  None,
  OtherSignatures,
  Initializers,
  Savers,
  Summaries,
  // With the optimizer, and all else that updates variables in training.
  Gradients,
  // What else a training graph has beside the network that it trains: queues, metrics, counters.
  Upkeep,
};

using Chores = std::unordered_map<NodeId, Chore>;

// The nodes of one function that do a chore. What the first signature computes is never one, and
// the other formats have none.
Chores findChores(const Model& model, int function);

}  // namespace grapnel
