#pragma once

// Cuts a stretch of boxes that its names leave crowded, by the shape of the network.

#include <span>
#include <string>
#include <vector>

#include "views/canvas/scopes.h"

namespace grapnel {

// The size of the picture that the last convolution or pooling among these boxes gives, as in
// "56×56". Empty where there is none, and for a single pixel.
std::string resolutionOf(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                         const BoxRange& range);

// "layers at 56×56", or where that is open, "layers of 64 channels". Empty in the same cases.
std::string titleOfStage(const std::vector<NodePtr>& boxes, const Sequence& sequence,
                         const BoxRange& range);

// Whether the resolution changes often enough to tell the stages apart.
bool hasStages(const std::vector<NodePtr>& boxes, const Sequence& sequence,
               std::span<const BoxRange> parts);

// At most so many runs of the parts, in order: the stages if there are such, and else runs of about
// one length. Each ends where few tensors pass.
std::vector<std::span<const BoxRange>> divideByShape(const std::vector<NodePtr>& boxes,
                                                     const Sequence& sequence,
                                                     std::span<const BoxRange> parts, int most);

}  // namespace grapnel
