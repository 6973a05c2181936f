#include "kernels/view.h"

#include <cstring>
#include <numeric>

#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"

namespace grapnel {

View::View(Tensor tensor)
    : tensor_(std::move(tensor)), dims_(tensor_.dims()), strides_(cpu::stridesOf(dims_)) {}

View& View::narrow(std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  const int at = checkedAxis(axis, static_cast<int>(dims_.size()));
  const auto size = static_cast<double>(dims_[at]);
  const double last =
      static_cast<double>(start) + (static_cast<double>(count) - 1) * static_cast<double>(step);
  if (count < 0 || (count > 0 && (start < 0 || start >= dims_[at] || last < 0 || last >= size)))
    fail("{} elements from {} on do not lie within dimension {} of {}", count, start, at,
         toString(dims_));
  if (count > 0) first_ += start * strides_[at];
  if (count > 1) strides_[at] *= step;
  dims_[at] = count;
  return *this;
}

View& View::broadcastTo(const Dims& dims) {
  if (broadcastDims(dims_, dims) != dims)
    fail("{} does not broadcast to {}", toString(dims_), toString(dims));
  for (std::size_t axis = 0; axis < dims_.size(); ++axis)
    if (dims_[axis] == 1) strides_[axis] = 0;
  strides_.insert(strides_.begin(), dims.size() - dims_.size(), 0);
  dims_ = dims;
  return *this;
}

Tensor View::copy() const {
  Tensor result(tensor_.dtype(), dims_);
  View(result).assign(*this);
  return result;
}

void View::assign(const View& from) {
  if (from.dims_ != dims_ || from.tensor_.dtype() != tensor_.dtype())
    fail("{} {} does not fit where {} {} belongs", toString(from.tensor_.dtype()),
         toString(from.dims_), toString(tensor_.dtype()), toString(dims_));
  if (tensor_.size() == 0 || from.tensor_.size() == 0) return;
  const auto size = static_cast<std::int64_t>(byteSize(tensor_.dtype()));
  cpu::copyStrided(dims_, size, {from.tensor_.data() + from.first_ * size, from.strides_},
                   {tensor_.data() + first_ * size, strides_});
}

int checkedAxis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis {} among {} dimensions", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims broadcastDims(const Dims& a, const Dims& b) {
  Dims dims = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::int64_t& size = dims[dims.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size)
      fail("the shapes {} and {} do not broadcast", toString(a), toString(b));
  }
  return dims;
}

Dims broadcastStrides(const Dims& dims, std::size_t rank) {
  Dims strides = cpu::stridesOf(dims);
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    if (dims[axis] == 1) strides[axis] = 0;
  strides.insert(strides.begin(), rank - dims.size(), 0);
  return strides;
}

Tensor take(const Tensor& from, int axis, const Dims& indices) {
  Dims dims = from.dims();
  const std::int64_t size = std::exchange(dims.at(axis), std::ssize(indices));
  for (const std::int64_t index : indices)
    if (index < 0 || index >= size)
      fail("the index {} does not lie within dimension {} of {}", index, axis,
           toString(from.dims()));
  Tensor result(from.dtype(), dims);
  if (result.size() == 0) return result;
  const std::size_t bytes = cpu::stridesOf(dims)[axis] * byteSize(from.dtype());
  const auto takeAll = [&](auto length) {
    const std::size_t blocks = result.bytes() / bytes / indices.size();
    const std::byte* source = from.data();
    std::byte* target = result.data();
    for (std::size_t block = 0; block < blocks; ++block, source += size * length) {
      for (const std::int64_t index : indices) {
        std::memcpy(target, source + index * length, length);
        target += length;
      }
    }
  };
  // With the length known at compile time, each memcpy is one move.
  bytes == sizeof(float) ? takeAll(std::integral_constant<std::size_t, sizeof(float)>())
                         : takeAll(bytes);
  return result;
}

}  // namespace grapnel
