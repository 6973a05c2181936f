#pragma once

#include "kernels/cpu/reduce.h"
#include "kernels/cpu/resize.h"
#include "kernels/cpu/strided_copy.h"

// The definitions of the tuned kernels of the same names, for operands that those have checked.

namespace grapnel::reference {

void transpose(const Tensor& from, const Dims& permutation, Tensor& to);
void copyStrided(const Dims& dims, std::size_t elementBytes,
                 const cpu::Strided<const std::byte>& from, const cpu::Strided<std::byte>& to);
Tensor reduce(cpu::Reduction reduction, const Tensor& x, const Dims& axes);
Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width,
              cpu::Sampling sampling);
Tensor resizeGradient(const Tensor& dy, std::int64_t height, std::int64_t width,
                      cpu::Sampling sampling);

}  // namespace grapnel::reference
