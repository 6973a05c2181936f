#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/runtime/executor.h"

namespace grapnel {

// By tensor name, so that they serve a model before and after its rewrites.
using NamedFeeds = std::map<std::string, Tensor>;

// The inputs that the outputs need, apart from those that lie behind the tensors that are fed.
std::vector<Port> unfedInputs(const Graph& graph, const std::vector<std::string>& outputs,
                              const std::vector<std::string>& fed);

// `given`, and seeded random values for each other Placeholder that the outputs need.
NamedFeeds drawInputs(const Model& model, const std::vector<std::string>& outputs, NamedFeeds given,
                      std::int64_t batch, std::uint32_t seed, Dim extent = kUnknown);

// Leaves out the feeds that the graph has no place for, and follows inputs whose layout was
// changed.
Feeds placeFeeds(const Graph& graph, const NamedFeeds& feeds);

// With its feeds placed in that way.
Program programFor(const Model& model, const NamedFeeds& feeds,
                   const std::vector<std::string>& outputs, const RunOptions& options);

// A value at an input or an output, in the layout that it had before any pass changed that.
Tensor inOriginalLayout(const Node& border, const Tensor& value);

}  // namespace grapnel
