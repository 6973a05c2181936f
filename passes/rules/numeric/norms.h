#pragma once

#include "passes/driver/context.h"
#include "passes/rules/numeric/affine.h"

namespace grapnel::norms {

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

}  // namespace grapnel::norms
