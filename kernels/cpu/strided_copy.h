#pragma once

#include "kernels/tensor.h"

namespace grapnel::cpu {

// Elements that lie `strides` apart along each dimension. A stride may be zero or negative.
template <class Byte>
struct Strided {
  Byte* first;
  Dims strides;
};

// Those of a dense, row-major tensor, in elements.
Dims stridesOf(const Dims& dims);

// The general form of a transpose, a slice and a broadcast.
void copyStrided(const Dims& dims, std::size_t elementBytes, const Strided<const std::byte>& from,
                 const Strided<std::byte>& to);

}  // namespace grapnel::cpu
