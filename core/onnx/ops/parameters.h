// What the parameters of ONNX nodes come to, whether a version has them as attributes or as inputs.
// Shape rules, kernels and rewrites all read them here.
#pragma once

#include "core/graph/graph.h"
#include "core/graph/views.h"
#include "core/ops/shapes.h"

namespace grapnel::onnx {

// Where the signature lists that input; −1 where it has none of that name.
int inputIndex(const Node& node, std::string_view name);
// False for an optional input that is left out.
bool hasInput(const Graph& graph, const Node& node, int input);
bool hasParameter(const Graph& graph, const Node& node, std::string_view name);

// Empty where it is left out, or not even its length is known. Items may be unknown.
std::optional<Dims> integersOf(const Graph& graph, const Node& node, std::string_view name);
// The same, where each of them is known.
std::optional<Dims> knownIntegersOf(const Graph& graph, const Node& node, std::string_view name);
std::optional<std::vector<double>> realsOf(const Graph& graph, const Node& node,
                                           std::string_view name);

// Sets a list of integers, wherever this version of the op takes it. No input before it may be
// missing.
void setIntegers(Blueprint& blueprint, std::string_view name, const Dims& values,
                 DType dtype = DType::Int64);

// The dimensions that a parameter names, counted from the front; all of them where it is left out.
// Empty where they are not known, or not there.
std::optional<Dims> axesOf(const Graph& graph, const Node& node, int rank);
// The dimensions that a reduction sums over, or an ArgMax looks along.
std::optional<Dims> reducedAxes(const Graph& graph, const Node& node);

// One range for each dimension of a Slice's input; empty where ONNX Runtime departs from those.
std::optional<std::vector<SliceRange>> sliceRanges(const Graph& graph, const Node& node);

// With one value for each dimension.
struct Margins {
  Dims before;
  Dims after;
};
std::optional<Margins> marginsOfPad(const Graph& graph, const Node& node);

// Where an element that lies outside a dimension of this size comes from.
Dim placeWithin(Dim size, Dim place, std::string_view mode);

// The sizes of a Split's parts, any of which may be unknown.
Dims partsOfSplit(const Graph& graph, const Node& node);

// How a convolution or a pool moves over the spatial dimensions. Sizes may be unknown.
struct Slide {
  Dims size;
  Dims strides;
  Dims dilations;
  Margins pads;
  Dims output;
};
std::optional<Slide> specifiedSlideOf(const Graph& graph, const Node& node);
// The same, where ONNX Runtime agrees.
std::optional<Slide> slideOf(const Graph& graph, const Node& node);

// By how much a Resize stretches each dimension, and to which size. A factor that is not known is
// 0.
struct Stretching {
  std::vector<double> scales;
  Dims output;
};
std::optional<Stretching> specifiedStretchingOf(const Graph& graph, const Node& node);
// The same, where ONNX Runtime agrees.
std::optional<Stretching> stretchingOf(const Graph& graph, const Node& node);

// For each place along one dimension of its result, the two that it lies between, and the share of
// the second. Fails on a mode that takes in more than two.
struct Samples {
  Dims lower;
  Dims upper;
  std::vector<double> shares;
};
Samples samplesOf(const Node& node, const Stretching& stretching, int axis, Dim size);

}  // namespace grapnel::onnx
