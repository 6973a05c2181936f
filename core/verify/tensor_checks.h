#pragma once

#include "core/verify/agreement.h"
#include "core/verify/witness.h"

namespace grapnel {

// How a tensor that both models have fares in a whole run.
struct TensorCheck : Verdict {
  // In the expected model.
  Port port;
  std::string name;
};

// The tensors before these outputs that have one name in both models, in the order of a run, and in
// either layout. Weights are left out, since rewrites change them and keep their names. Of more
// than a gigabyte, it takes an even sample.
std::vector<TensorCheck> checkTensors(const Side& expected, const Side& got,
                                      const NamedFeeds& feeds,
                                      const std::vector<std::string>& outputs, double tolerance,
                                      std::uint32_t seed, const Progress& progress);

// Goes up from the output through the tensors that differ, to one whose sources do not.
std::string originOfDifference(const Graph& graph, const std::vector<TensorCheck>& checks,
                               const std::string& output);

}  // namespace grapnel
