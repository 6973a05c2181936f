#pragma once

#include "core/history/history.h"
#include "core/ops/meaning.h"
#include "passes/conversion/builder.h"
#include "passes/driver/context.h"
#include "passes/driver/match.h"

namespace grapnel::conversion {

// The inputs, outputs and weights of a model become the other format's.
constexpr Rule kAdopt{"convert", "borders", "adopt-borders"};
// x · ½ · (1 + Erf(x / √2))   becomes   GELU, and likewise a hard swish.
constexpr Rule kGate{"convert", "activations", "raise-activation"};
// Reshape → InstanceNormalization → Reshape   becomes   the arithmetic of a group norm.
constexpr Rule kGroupNorm{"convert", "norms", "raise-group-norm"};
// Conv   becomes   TRANSPOSE → CONV_2D → TRANSPOSE. Each op keeps the layout that its readers
// expect, so each step is right by itself, and `fold-transposes` takes out what it can.
constexpr Rule kLower{"convert", "ops", "lower-op"};
inline constexpr Rule kRules[] = {kAdopt, kGate, kGroupNorm, kLower};

void adoptBorders(Context& context, const Builder& builder);

// Reads each node's meaning, legalizes that until the builder accepts it, and builds it.
void convert(Context& context, const Builder& builder);

// Fails with all the nodes that could not be converted, or where the model at `position` does not
// verify against its source. Steps that narrow it are left out of that. Gives what the user should
// know of it.
std::vector<std::string> checkConversion(const Builder& builder, const History& history,
                                         int position, const std::vector<std::string>& outputs);

}  // namespace grapnel::conversion
