// The readers of TensorFlow's ops that have attributes.
#pragma once

#include "core/ops/reading.h"

namespace grapnel {

// The window of a convolution, a pool or the gradient of either, on its way over x.
Slide slideOfFilter(const Reading& at, const Shape& x, const Shape& filter);
Slide slideOfPool(const Reading& at, const Shape& x);
// Its size and its stride along the channels, over which TensorFlow can pool too.
std::pair<Dim, Dim> windowAcrossChannels(const Reading& at);
meaning::FilterLayout filterLayoutOf(const Node& node);
cpu::Sampling samplingOf(const Node& node);
readers::SliceMasks masksOf(const Node& node);

namespace readers::tensorflow {

Meaning convolution(const Reading& at);
Meaning inputGradient(const Reading& at);
Meaning pool(const Reading& at);
Meaning patches(const Reading& at);
Meaning matMul(const Reading& at);
Meaning batchMatMul(const Reading& at);
Meaning einsum(const Reading& at);
Meaning batchNorm(const Reading& at);
Meaning responseNorm(const Reading& at);
Meaning softmax(const Reading& at);

Meaning elementwise(const Reading& at);
Meaning onAlikeOperands(const Reading& at);
Meaning cast(const Reading& at);
Meaning reduce(const Reading& at);
Meaning cumulate(const Reading& at);
Meaning topK(const Reading& at);

Meaning squeeze(const Reading& at);
Meaning moveBlocks(const Reading& at);
Meaning resize(const Reading& at);
Meaning oneHot(const Reading& at);
Meaning sparseToDense(const Reading& at);
Meaning concat(const Reading& at);
Meaning pack(const Reading& at);
Meaning unpack(const Reading& at);
Meaning stridedSlice(const Reading& at);
Meaning mirrorPad(const Reading& at);
Meaning gather(const Reading& at);

}  // namespace readers::tensorflow
}  // namespace grapnel
