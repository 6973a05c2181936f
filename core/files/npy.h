#pragma once

#include <filesystem>

#include "kernels/tensor.h"

namespace grapnel {

// NumPy's array files, in C or Fortran order and of either byte order.
Tensor readNpy(const std::filesystem::path& path);

// NumPy has no bfloat16, which is written as float32; quantized types are written as integers.
void writeNpy(const Tensor& tensor, const std::filesystem::path& path);

// The type that a tensor of `dtype` has in a .npy file.
DType npyType(DType dtype);

}  // namespace grapnel
