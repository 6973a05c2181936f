// A legalization spells a meaning in others, for a format that refuses it. Each gives nothing where
// it has no answer to that refusal, and names no format.
#pragma once

#include "passes/conversion/lowering.h"

namespace grapnel::conversion {

using Legalized = std::optional<Port>;

// For any family: on int32 in place of a type of one byte, and with fewer dimensions.
std::optional<std::vector<Port>> onWiderType(Lowering& to, Meaning meaning);
Legalized atLowerRank(Lowering& to, const Meaning& meaning, int highestRank);

Legalized legalize(Lowering& to, const meaning::Convolution&, Lack lack);
Legalized legalize(Lowering& to, const meaning::Pool&, Lack lack);
Legalized legalize(Lowering& to, const meaning::Elementwise&, Lack lack);

// These answer Lack::Op.
Legalized spellOut(Lowering& to, const meaning::Product&);
Legalized spellOut(Lowering& to, const meaning::Einsum&);
Legalized spellOut(Lowering& to, const Norm&);
Legalized spellOut(Lowering& to, const meaning::GroupNorm&);
Legalized spellOut(Lowering& to, const meaning::LayerNorm&);
Legalized spellOut(Lowering& to, const meaning::Resize&);
Legalized spellOut(Lowering& to, const meaning::Clip&);
Legalized spellOut(Lowering& to, const meaning::Quantize&);
Legalized spellOut(Lowering& to, const meaning::Reduce&);
Legalized spellOut(Lowering& to, const meaning::ArgExtreme&);
Legalized spellOut(Lowering& to, const meaning::Softmax&);
Legalized spellOut(Lowering& to, const meaning::Identity&);
Legalized spellOut(Lowering& to, const meaning::Dropout&);
Legalized spellOut(Lowering& to, const meaning::Reshape&);
Legalized spellOut(Lowering& to, const meaning::Unsqueeze&);
Legalized spellOut(Lowering& to, const meaning::Flatten&);
Legalized spellOut(Lowering& to, const meaning::Measure&);
Legalized spellOut(Lowering& to, const meaning::Expand&);
Legalized spellOut(Lowering& to, const meaning::Pad&);
Legalized spellOut(Lowering& to, const meaning::Gather&);
Legalized spellOut(Lowering& to, const meaning::GatherNd&);
Legalized spellOut(Lowering& to, const meaning::Triangle&);
Legalized spellOut(Lowering& to, const meaning::MoveBlocks&);

}  // namespace grapnel::conversion
