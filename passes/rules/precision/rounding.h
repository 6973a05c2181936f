// A layer's weights as int8.
#pragma once

#include "passes/rules/precision/layers.h"

namespace grapnel::precision {

struct RoundedWeights {
  Tensor integers;
  Quantization steps;
  // What the integers stand for.
  Tensor reals;
};

// To int8 from −127 to 127, with one scale for each channel that is no finer than its item of
// `finest`. Each weight goes up or down by less than a step, as is best for the layer's result.
RoundedWeights roundWeights(const Layer& layer, const std::vector<double>& finest = {});
// For each channel, the finest scale at which two neighbouring weights times 255 fit into int16.
std::vector<double> finestForPairs(const Layer& layer);
// The bias that makes up for what rounding takes from each channel's mean.
Tensor correctedBias(const Layer& layer, const RoundedWeights& rounded,
                     std::span<const double> inputMeans);

}  // namespace grapnel::precision
