#pragma once

#include "core/runtime/kernel.h"
#include "core/runtime/operations.h"
#include "kernels/error.h"

namespace grapnel::onnx {

// Null where the runtime cannot run the op.
Kernel findKernel(std::string_view op);
std::vector<std::string_view> opsWithKernels();

KernelRows arithmeticKernels();
KernelRows arrayKernels();
KernelRows layerKernels();

[[noreturn]] void refuseParameters(const Invocation& call);

// For a parameter that is malformed where it is empty.
template <class T>
T required(std::optional<T> value, const Invocation& call) {
  if (!value) refuseParameters(call);
  return *std::move(value);
}

// Floats of 16 bits become float32, so that a chain of functions rounds only once.
inline Tensor widened(const Tensor& x) {
  return isFloating(x.dtype()) && byteSize(x.dtype()) == 2 ? x.cast(DType::Float32) : x;
}
// With so many elements of `filler` around it in each dimension. A negative number takes some away.
Tensor padded(const Tensor& x, const Dims& before, const Dims& after, const Tensor& filler);

}  // namespace grapnel::onnx
