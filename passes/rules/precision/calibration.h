// What a model's tensors hold on the samples.
#pragma once

#include "core/runtime/samples.h"
#include "kernels/measures.h"
#include "passes/driver/context.h"
#include "passes/rules/precision/layers.h"

namespace grapnel::precision {

struct Observed {
  // The dimension of its channels, where a layer reads or makes it, and else −1.
  int axis = -1;
  ChannelRanges ranges;
  std::optional<Histogram> histogram;

  std::vector<double> means() const;
};

// For each float32 tensor that a node computes, and each input. Its size does not grow with the
// number of samples.
using Calibration = std::map<Port, Observed>;

Calibration calibrate(const Context& context, const std::vector<Layer>& layers,
                      const SampleSet& samples, const std::set<Port>& withHistograms = {},
                      int mostSamples = INT_MAX);

// For the layers in which a channel is made of several.
void measureMoments(const Context& context, std::vector<Layer>& layers, const SampleSet& samples);

// Those that a run on a sample passes through.
std::vector<Layer> neededLayersOf(const Context& context);

bool isActivation(const Graph& graph, Port tensor);

}  // namespace grapnel::precision
