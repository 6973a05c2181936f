#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/dtype.h"

namespace grapnel {

using Dims = std::vector<std::int64_t>;

// Dense, row-major elements. Copies share them.
class Tensor {
 public:
  Tensor() = default;
  // Leaves the elements uninitialized. Refuses a size that this machine's memory cannot hold.
  Tensor(DType dtype, Dims dims);

  static Tensor of(DType dtype, Dims dims, std::span<const double> values);
  static Tensor filled(DType dtype, Dims dims, double value);
  static Tensor random(DType dtype, Dims dims, double low, double high, std::uint32_t seed);
  // A scalar of the type Variant, whose `data` is the object.
  static Tensor holding(std::shared_ptr<void> object);

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  std::int64_t size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * byteSize(dtype_); }

  template <class T = std::byte>
  T* data() {
    return static_cast<T*>(storage_.get());
  }
  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(storage_.get());
  }

  Tensor reshaped(Dims dims) const;
  Tensor cast(DType dtype) const;
  std::vector<double> toDoubles() const;

 private:
  DType dtype_ = DType::Float32;
  Dims dims_{0};
  std::int64_t size_ = 0;
  std::shared_ptr<void> storage_;
};

// "2×3×4", or "scalar".
std::string toString(const Dims& dims);

// Converts `count` elements between numeric types. Floats saturate when they become integers.
void convert(const void* from, DType fromType, void* to, DType toType, std::int64_t count);

// The same, into a tensor of as many elements that its caller holds.
inline void roundInto(const Tensor& from, Tensor& to) {
  convert(from.data(), from.dtype(), to.data(), to.dtype(), to.size());
}

// Gives a tensor's values piece by piece: doubles of a whole weight would be several times its
// size.
class DoublesOf {
 public:
  explicit DoublesOf(const Tensor& tensor) : tensor_(tensor) {}

  // Empty after the last piece. It holds until the next call.
  std::span<const double> next();

 private:
  const Tensor& tensor_;
  std::int64_t done_ = 0;
  std::array<double, 1024> piece_{};
};

// The largest difference, as a share of the largest expected magnitude. Infinite where the shapes
// differ, or where only one side is NaN.
double relativeError(const Tensor& got, const Tensor& expected);

}  // namespace grapnel
