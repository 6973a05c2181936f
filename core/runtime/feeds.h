#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"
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

// An unknown batch size is `batch`, and other open sizes are `extent`, or 3 for the colours of an
// image. With no `extent`, those stay open.
Shape madeUpShape(Shape shape, std::int64_t batch, Dim extent);
// For integers that a reader takes as sizes or steps, values that it can run with.
std::optional<Tensor> fittingSizes(const Graph& graph, Port tensor, const Dims& dims);
// Seeded values of that shape, in a range that suits the tensor's readers: a variance, or what goes
// into a root or a logarithm, is positive. Fails where a size stays open.
Tensor randomInput(const Graph& graph, Port tensor, std::int64_t batch, std::uint32_t seed,
                   Dim extent = kUnknown);

// For a variable with no value: filters keep the size of their input, and vectors are positive.
Tensor randomWeight(DType dtype, const Dims& dims, std::uint32_t seed);

}  // namespace grapnel
