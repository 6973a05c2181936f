// What LiteRT 2.4 takes both with its builtin kernels and with XNNPACK.
#pragma once

#include <string>

#include "core/graph/graph.h"

namespace grapnel::tflite {

// The types that Grapnel converts, and of which the limits speak.
bool isUsualType(DType dtype);
// As the type of its data, with no quantization.
bool takesType(const Op& op, DType dtype);
int highestRankOf(const Op& op);

bool hasTooManyDimensions(const Graph& graph, const Node& node);
// LiteRT has raised the ranks of some ops without giving them a new version.
bool needsNewestRuntime(const Graph& graph, const Node& node);
// The dimension in which a slice ends at 0, which XNNPACK takes for the far end.
std::optional<int> misreadEndOf(const Graph& graph, const Node& node);

// Each ends a sentence on the node, as "has 7 dimensions, and a SOFTMAX takes 6", or is empty. The
// first says what LiteRT refuses or always gets wrong, and the second why some values may overflow.
std::string brokenLimitAt(const Graph& graph, const Node& node);
std::string riskOfOverflowAt(const Graph& graph, const Node& node);

// The same, for an op or a version of it that the file names.
std::string whyUnknownToLiteRt(const Node& node);

// Each gives a sentence, or else nothing: on what LiteRT would refuse at a node, and on the nodes
// that are still another format's.
std::string breachAt(const Graph& graph, const Node& node);
std::string whatIsNotConverted(const Graph& graph);

}  // namespace grapnel::tflite
