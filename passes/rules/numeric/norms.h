#pragma once

#include <optional>

#include "core/graph/graph.h"
#include "passes/driver/context.h"

namespace grapnel::norms {

// y = x·scale + shift along one dimension, in float64.
struct Affine {
  Port x;
  int axis = 0;
  Tensor scale;
  Tensor shift;
  // The nodes between x and the last one, upwards.
  std::vector<NodeId> chain;
  // False for a lone product, which needs no bias.
  bool shifts = true;
};

// Conv → Bias → BatchNorm   becomes   Conv' → Bias', with the scale in the filter.
constexpr Rule kFold{"fold-batch-norm", "fold", "fold-norm"};
inline constexpr Rule kFoldRules[] = {kFold};
void fold(Context& context);
// The same for any scale and shift that ends at this node.
void foldIntoLayer(Context& context, const Rule& rule, const Node& last, const Affine& affine,
                   const std::string& why);
// Whether it would fold the batch norm that ends at this node. It keeps no new weights.
bool canFold(const Context& context, const Node& last);

// Rsqrt, Mul, Sub, AddV2   become   FusedBatchNormV3
constexpr Rule kRaise{"raise-batch-norm", "raise", "raise-norm"};
inline constexpr Rule kRaiseRules[] = {kRaise};
void raise(Context& context);

// Conv → Mul → Add   becomes   Conv', where the constants hold one value for each channel.
constexpr Rule kScale{"fold-layers", "scales and biases", "fold-scale"};
void foldScale(Context& context, const Node& node);

// The batch norm, or the Mul and Add by channel, that ends at this node.
Match<Affine> matchAffine(const Context& context, const Node& last);

// An Add or a Mul with one operand that is a constant vector.
struct ByChannel {
  Port x;
  int axis = 0;
  Tensor vector;
};

std::optional<ByChannel> byChannel(const Graph& graph, const Node& node);

// How a scale and a shift along one dimension of a node's result act on one of its inputs instead.
struct Passage {
  int input = 0;
  int axis = 0;
  // For each channel of the input, the channel of the result that it becomes.
  Dims channels;
};

struct Passages {
  std::vector<Passage> inputs;
  // False where the node adds zeros, which a shift before it would miss.
  bool passesShift = true;
  bool needsPositiveScale = false;
};

// Empty unless the node only moves, casts or averages the data of each channel.
std::optional<Passages> passagesThrough(const Graph& graph, const Node& node, int axis);

}  // namespace grapnel::norms
