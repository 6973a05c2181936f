#pragma once

#include "core/analysis/liveness.h"
#include "passes/driver/context.h"

namespace grapnel {

// Cancels, merges and shares the transposes that meet, and applies those of constants.
void mergeTransposes(Context& context, const Rule& rule);

// Turns transposes into MatMul's flags, or into reshapes, where that does the same.
void absorbTransposes(Context& context, const Rule& rule);

// Transpose → Gather → Transpose   becomes   Gather → Transpose
// The minimum cut can only move a permutation as it is. This rule also moves one that changes on
// its way, or that merges with another, wherever fewer bytes are transposed in the end.
void sinkTransposes(Context& context, const Rule& rule);

// Whether the node gives the elements of its first input in the same order.
bool changesOnlyShape(const Graph& graph, const Node& node);

// Transpose → Reshape → Transpose   becomes   Reshape → Transpose, or whatever does the same with
// fewer transposes, or else fewer nodes.
void shortenChains(Context& context, const Rule& rule);

// Transpose → Reshape → Relu → Transpose   becomes   Reshape → Transpose → Relu → Transpose, for
// the cut to bring the two together. The other way round too.
void crossReshapes(Context& context, const Rule& rule);

// Transpose → Flatten → Gemm   becomes   Flatten → Gemm, with its weights in another order.
void absorbIntoWeights(Context& context, const Rule& rule);

// Whether the reshape makes a row of each item of the batch, for a dense layer that can do that.
bool flattensForWeights(const Context& context, const Node& reshape);

// Transpose → MatMul → Transpose   becomes   MatMul → Transpose, or the other way round, where one
// of the two only moves whole rows, as the window partitions of a vision transformer do.
void crossDenseLayers(Context& context, const Rule& rule);

// What fixes the order of the dimensions on one side of a transpose.
struct TransposePin {
  // Null where none is near.
  NodePtr node;
  // A clause: "conv1 works only with the channels last (NHWC)".
  std::string why;
};

TransposePin nearestPin(const Context& context, const Node& transpose, Direction side);

// Records for each Transpose that is left why it must stay.
void explainTransposes(Context& context, const Rule& rule);

}  // namespace grapnel
