#pragma once

#include "passes/driver/draft.h"

namespace grapnel::tflite {

// PAD → CONV_2D, VALID   becomes   CONV_2D, SAME, where that puts the zeros in the same places.
constexpr Rule kPad{"fold-layers", "pads", "pad-as-same"};
// CONV_2D → RELU   becomes   CONV_2D, with the activation among its options.
constexpr Rule kActivate{"fold-layers", "activations", "fuse-activation"};
void foldLayers(Context& context);

// The node that makes an input, past a reshape that only this node reads.
const Node& makerOf(const Graph& graph, const Node& node);
// Lets the work of that maker, done anew, take the place of the node.
void replaceWithMaker(Draft& draft, const Node& node, Blueprint work);

}  // namespace grapnel::tflite
