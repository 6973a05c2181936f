#pragma once

#include <functional>
#include <optional>

#include "kernels/window.h"

// Convolutions, pools and matrix products, by oneDNN. They take float32, float16 and bfloat16, and
// compute in float32 unless oneDNN has a kernel for the type itself. Most convolutions and max
// pools with their channels first are handed on to cpu/band_layers.h.

namespace grapnel::onednn {

inline bool takes(const Tensor& x) { return isFloating(x.dtype()) && x.dtype() != DType::Float64; }

// Generated for one shape and type of input.
using Layer = std::function<Tensor(const Tensor& x)>;

enum class Activation : std::uint8_t { None, Relu, Relu6 };

// The filter is (D ×) H × W × in × out; with fewer inputs than x has channels, it is grouped.
Layer prepareConvolution(const Tensor& x, const Tensor& filter, const Window& window,
                         const std::optional<Tensor>& bias, Activation activation);
Tensor convolutionInputGradient(const Dims& input, const Tensor& filter, const Tensor& dy,
                                const Window& window);
Tensor convolutionFilterGradient(const Tensor& x, const Dims& filter, const Tensor& dy,
                                 const Window& window);

Layer preparePool(Pooling pooling, const Tensor& x, const Window& window);
// An average's gradient needs only the shape of x.
Tensor poolGradient(Pooling pooling, const Tensor& x, const Tensor& dy, const Window& window);

// Of the last two dimensions; the others broadcast.
Tensor multiply(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB);

}  // namespace grapnel::onednn
