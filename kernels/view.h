#pragma once

#include "kernels/tensor.h"

namespace grapnel {

// Some of a tensor's elements, to read or to write. Whatever would reach past them fails.
class View {
 public:
  View(Tensor tensor);

  const Dims& dims() const { return dims_; }
  // Takes `count` elements along an axis. The step may be negative.
  View& narrow(std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
  // Repeats it as NumPy would.
  View& broadcastTo(const Dims& dims);

  Tensor copy() const;
  // `from` has the same shape and type.
  void assign(const View& from);

 private:
  Tensor tensor_;
  Dims dims_;
  Dims strides_;
  std::int64_t first_ = 0;
};

// A negative axis counts from the end. Fails on one that is out of range.
int checkedAxis(std::int64_t axis, int rank);
// The shape that both broadcast to.
Dims broadcastDims(const Dims& a, const Dims& b);
// The strides with which a dense tensor is read once it is broadcast to that rank.
Dims broadcastStrides(const Dims& dims, std::size_t rank);
// The slices at `indices` along an axis.
Tensor take(const Tensor& from, int axis, const Dims& indices);

}  // namespace grapnel
