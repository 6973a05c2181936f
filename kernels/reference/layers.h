#pragma once

#include "kernels/onednn/layers.h"

namespace grapnel::reference {

// In float64, which oneDNN lacks on the CPU. They take what their namesakes there do.
Tensor convolution(const Tensor& x, const Tensor& filter, const Window& window);
Tensor convolutionInputGradient(const Dims& input, const Tensor& filter, const Tensor& dy,
                                const Window& window);
Tensor convolutionFilterGradient(const Tensor& x, const Dims& filter, const Tensor& dy,
                                 const Window& window);
Tensor pool(Pooling pooling, const Tensor& x, const Window& window);
Tensor poolGradient(Pooling pooling, const Tensor& x, const Tensor& dy, const Window& window);
// Of any type of number, in that type.
Tensor multiply(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB);
// Fails where a seeded sample of the elements of `y` is not that of the product. All are float32.
void checkProduct(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB,
                  const Tensor& y);

}  // namespace grapnel::reference
