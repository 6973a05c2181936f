#pragma once

#include "kernels/pointwise.h"
#include "kernels/tensor.h"

namespace grapnel {

namespace cpu {

// The result has the first operand's type, or is bool for a test. The narrow floats are computed in
// float32.
Tensor apply(Pointwise function, const Tensor& x, AlphaBeta coefficients = {});
// Broadcasts as NumPy does.
Tensor apply(Pointwise function, const Tensor& a, const Tensor& b, AlphaBeta coefficients = {});

// `a` where the condition holds, and else `b`. All three broadcast.
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b);

}  // namespace cpu

inline Tensor scalarLike(const Tensor& x, double value) {
  return Tensor::filled(x.dtype(), {}, value);
}

// Floats of 16 bits become float32, so that a chain of functions rounds only once.
inline Tensor widened(const Tensor& x) {
  return isFloating(x.dtype()) && byteSize(x.dtype()) == 2 ? x.cast(DType::Float32) : x;
}

inline Tensor clamped(const Tensor& x, Interval interval) {
  const Tensor above = cpu::apply(Pointwise::Maximum, x, scalarLike(x, interval.low));
  return std::isinf(interval.high)
             ? above
             : cpu::apply(Pointwise::Minimum, above, scalarLike(x, interval.high));
}

inline Tensor operator-(const Tensor& x) { return cpu::apply(Pointwise::Neg, x); }
inline Tensor operator+(const Tensor& a, const Tensor& b) {
  return cpu::apply(Pointwise::Add, a, b);
}
inline Tensor operator-(const Tensor& a, const Tensor& b) {
  return cpu::apply(Pointwise::Sub, a, b);
}
inline Tensor operator*(const Tensor& a, const Tensor& b) {
  return cpu::apply(Pointwise::Mul, a, b);
}
inline Tensor operator/(const Tensor& a, const Tensor& b) {
  return cpu::apply(Pointwise::Div, a, b);
}
// The number takes the tensor's type.
inline Tensor operator+(const Tensor& x, double number) { return x + scalarLike(x, number); }
inline Tensor operator*(const Tensor& x, double number) { return x * scalarLike(x, number); }

}  // namespace grapnel
