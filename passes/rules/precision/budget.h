// Which layers must stay wide for the outputs to be within --max-error.
#pragma once

#include "core/analysis/liveness.h"
#include "passes/rules/precision/rounding.h"
#include "passes/rules/precision/simulation.h"

namespace grapnel::precision {

struct Widths {
  NodeSet narrow;
  // The others that the budget keeps wide, each with a sentence on why.
  std::map<NodeId, std::string> wide;
  // The type in which their weights can still be stored.
  DType storage = DType::Float32;
};

// Simulates the model in which these layers are narrow. With `alone`, each takes along all that
// would be narrow around it in the whole.
using Simulator = std::function<Simulation(const NodeSet& narrow, bool alone)>;

// Layers that the user has kept wide are in neither list. `storages` are the types that wide
// layers' weights may have besides float32, the narrowest first.
Widths chooseWidths(Context& context, const Rule& rule, const std::vector<Layer>& layers,
                    const Simulator& simulate, std::initializer_list<DType> storages);

// For a layer that computes in float32. An engine may still fuse it with the integers around it.
RoundedWeights roundWideWeights(const Layer& layer);

bool fitsFloat16(const Tensor& values);

}  // namespace grapnel::precision
