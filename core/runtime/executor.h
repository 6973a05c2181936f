#pragma once

#include <map>
#include <vector>

#include "core/graph/graph.h"
#include "core/progress.h"
#include "kernels/device.h"

namespace grapnel {

using Feeds = std::map<Port, Tensor>;

// Computes the fetched tensors, running only the nodes that they need. Before anything runs, it
// fails on an op that has no kernel, an input that is not fed, or a feed that does not fit.
std::vector<Tensor> execute(const Graph& graph, const Feeds& feeds,
                            const std::vector<Port>& fetches, Device device = Device::Cpu,
                            const Progress& progress = {});

}  // namespace grapnel
