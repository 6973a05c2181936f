#pragma once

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

}  // namespace grapnel::norms
