// The readers of ONNX's ops, at each opset's own rules.
#pragma once

#include "core/onnx/ops/parameters.h"

namespace grapnel::onnx::read {

Meaning convolution(const Reading& at);
Meaning pool(const Reading& at);
Meaning globalPool(const Reading& at);
Meaning gemm(const Reading& at);
Meaning quantizedMatMul(const Reading& at);
Meaning einsum(const Reading& at);
Meaning batchNorm(const Reading& at);
Meaning groupNorm(const Reading& at);
Meaning layerNorm(const Reading& at);
Meaning softmax(const Reading& at);

Meaning elementwise(const Reading& at);
Meaning clip(const Reading& at);
Meaning cast(const Reading& at);
Meaning quantize(const Reading& at);
Meaning reduce(const Reading& at);
Meaning argExtreme(const Reading& at);
Meaning cumulate(const Reading& at);
Meaning topK(const Reading& at);

Meaning identity(const Reading& at);
Meaning dropout(const Reading& at);
Meaning reshape(const Reading& at);
Meaning flatten(const Reading& at);
Meaning squeeze(const Reading& at);
Meaning unsqueeze(const Reading& at);
Meaning transpose(const Reading& at);
Meaning moveBlocks(const Reading& at);
Meaning resize(const Reading& at);

Meaning shape(const Reading& at);
Meaning range(const Reading& at);
Meaning fill(const Reading& at);
Meaning expand(const Reading& at);
Meaning tile(const Reading& at);
Meaning oneHot(const Reading& at);
Meaning triangle(const Reading& at);

Meaning concat(const Reading& at);
Meaning split(const Reading& at);
Meaning slice(const Reading& at);
Meaning pad(const Reading& at);
Meaning gather(const Reading& at);
Meaning gatherNd(const Reading& at);
Meaning nonZero(const Reading& at);

}  // namespace grapnel::onnx::read
