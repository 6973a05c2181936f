#pragma once

#include "passes/driver/context.h"
#include "passes/rules/transposes/flip.h"

namespace grapnel::transposes {

// A minimum cut moves the graph's own transposes until they cancel.
constexpr Rule kMerge{"fold-transposes", "merge", "merge-transposes"};
constexpr Rule kFormat{"fold-transposes", "push", "transpose-into-format"};
constexpr Rule kPush{"fold-transposes", "push", "push-transpose"};
constexpr Rule kAbsorb{"fold-transposes", "absorb", "absorb-transpose"};
constexpr Rule kChain{"fold-transposes", "reshapes", "shorten-chain"};
constexpr Rule kCross{"fold-transposes", "reshapes", "cross-reshape"};
constexpr Rule kSink{"fold-transposes", "push", "sink-transpose"};
constexpr Rule kWeights{"fold-transposes", "absorb", "transpose-into-weights"};
constexpr Rule kDense{"fold-transposes", "reshapes", "cross-dense-layer"};
inline constexpr Rule kFoldRules[] = {kMerge, kFormat, kPush,    kAbsorb, kChain,
                                      kCross, kSink,   kWeights, kDense};
void fold(Context& context, const FreedomOf& freedomOf, Reshapes reshapes = Reshapes::Stay);

// In rounds, and through reshapes too, for a format whose ops have no choice of layouts.
void foldThroughReshapes(Context& context);

inline bool isSensitive(const Node& node) { return node.op->layout.role == LayoutRole::Sensitive; }
// Lets the cut choose, and takes a step for each node that it flips.
void flipAll(Context& context, const Rule& sensitive, const Rule& agnostic,
             const FreedomOf& freedomOf, Reshapes reshapes = Reshapes::Stay);

}  // namespace grapnel::transposes
