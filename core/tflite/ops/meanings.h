// The readers of TFLite's ops that have options.
#pragma once

#include "core/ops/reading.h"

namespace grapnel::tflite::read {

Meaning convolution(const Reading& at);
Meaning transposedConvolution(const Reading& at);
Meaning pool(const Reading& at);
Meaning fullyConnected(const Reading& at);
Meaning batchMatMul(const Reading& at);
Meaning responseNorm(const Reading& at);
Meaning softmax(const Reading& at);

Meaning elementwise(const Reading& at);
Meaning limit(const Reading& at);
Meaning cast(const Reading& at);
Meaning reduce(const Reading& at);
Meaning cumulate(const Reading& at);

Meaning squeeze(const Reading& at);
Meaning moveBlocks(const Reading& at);
Meaning resize(const Reading& at);
Meaning oneHot(const Reading& at);
Meaning sparseToDense(const Reading& at);
Meaning concat(const Reading& at);
Meaning unpack(const Reading& at);
Meaning stridedSlice(const Reading& at);
Meaning mirrorPad(const Reading& at);
Meaning gather(const Reading& at);

}  // namespace grapnel::tflite::read
