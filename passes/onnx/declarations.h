#pragma once

#include "passes/driver/edit.h"

namespace grapnel::onnx {

// Engines fold no weight that a caller could replace.
constexpr Rule kUnlist{"tidy-declarations", "weights", "unlist-weights"};
// Constant nodes become initializers.
constexpr Rule kInitializers{"tidy-declarations", "weights", "constants-to-initializers"};
constexpr Rule kStale{"tidy-declarations", "shapes", "stale-shape"};
inline constexpr Rule kDeclarationRules[] = {kUnlist, kInitializers, kStale};
void tidyDeclarations(Context& context);
// Keeps rules from taking the initializers that callers may replace for constants, unless the
// pipeline begins by unlisting them.
void shieldOverridableWeights(Model& model, const Pipeline& pipeline);

// Reshape to 1×1000   becomes   Reshape to −1×1000, where the batch is open.
constexpr Rule kBatch{"open-batch", "repair", "open-batch"};
inline constexpr Rule kBatchRules[] = {kBatch};
void openBatch(Context& context);

bool isListedAsInput(const Node& node);
// Each gives a sentence, or else nothing: on a stored shape that the node's inputs contradict, and
// on a Reshape that works for one batch size only.
std::string staleShapeAt(const Graph& graph, const Node& node);
std::string fixedBatchAt(const Model& model, const Graph& graph, const Node& node);

}  // namespace grapnel::onnx
