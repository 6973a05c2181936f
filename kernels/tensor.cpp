#include "kernels/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

#include "kernels/buffers.h"
#include "kernels/cpu/machine.h"
#include "kernels/numeric.h"

namespace grapnel {
namespace {

std::int64_t checkedSize(const Dims& dims, DType dtype) {
  if (std::ranges::any_of(dims, [](auto dim) { return dim < 0; }))
    fail("a tensor cannot have the shape {}", toString(dims));
  if (std::ranges::count(dims, 0) > 0) {
    // Strides are products of the other sizes.
    double room = 1;
    for (const auto dim : dims) room *= static_cast<double>(std::max<std::int64_t>(dim, 1));
    if (room > 0x1p56) fail("a tensor cannot have the shape {}", toString(dims));
    return 0;
  }
  const double memory = cpu::memoryBytes();
  auto bytes = static_cast<double>(byteSize(dtype));
  std::int64_t size = 1;
  for (const auto dim : dims) {
    bytes *= static_cast<double>(dim);
    if (bytes > memory)
      fail("a {} tensor of shape {} needs more than this machine's {:.0f} GB of memory",
           toString(dtype), toString(dims), memory / 1e9);
    size *= dim;
  }
  return size;
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_class_v<From>) {
    return converted<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return value <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

Tensor::Tensor(DType dtype, Dims dims) : dtype_(dtype), dims_(std::move(dims)) {
  if (byteSize(dtype) == 0) fail("{} tensors cannot be computed with", toString(dtype));
  size_ = checkedSize(dims_, dtype);
  storage_ = allocateBuffer(bytes());
}

Tensor Tensor::of(DType dtype, Dims dims, std::span<const double> values) {
  Tensor tensor(dtype, std::move(dims));
  if (tensor.size() != std::ssize(values))
    fail("{} values do not fill the shape {}", values.size(), toString(tensor.dims()));
  convert(values.data(), DType::Float64, tensor.data(), dtype, tensor.size());
  return tensor;
}

Tensor Tensor::filled(DType dtype, Dims dims, double value) {
  Tensor tensor(dtype, std::move(dims));
  visitNumeric(dtype, [&]<class T>(T) {
    std::fill_n(tensor.data<T>(), tensor.size(), converted<T>(value));
  });
  return tensor;
}

Tensor Tensor::random(DType dtype, Dims dims, double low, double high, std::uint32_t seed) {
  Tensor tensor(dtype, std::move(dims));
  std::mt19937 engine(seed);
  const double step = (high - low) / std::mt19937::max();
  visitNumeric(dtype, [&]<class T>(T) {
    std::generate_n(tensor.data<T>(), tensor.size(),
                    [&] { return converted<T>(low + step * static_cast<double>(engine())); });
  });
  return tensor;
}

Tensor Tensor::holding(std::shared_ptr<void> object) {
  Tensor tensor;
  tensor.dtype_ = DType::Variant;
  tensor.dims_ = {};
  tensor.size_ = 1;
  tensor.storage_ = std::move(object);
  return tensor;
}

Tensor Tensor::reshaped(Dims dims) const {
  if (checkedSize(dims, dtype_) != size_)
    fail("{} cannot be reshaped to {}", toString(dims_), toString(dims));
  Tensor result = *this;
  result.dims_ = std::move(dims);
  return result;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result(dtype, dims_);
  convert(data(), dtype_, result.data(), dtype, size_);
  return result;
}

std::vector<double> Tensor::toDoubles() const {
  std::vector<double> values(static_cast<std::size_t>(size_));
  convert(data(), dtype_, values.data(), DType::Float64, size_);
  return values;
}

std::string toString(const Dims& dims) {
  return dims.empty() ? "scalar" : fmt::format("{}", fmt::join(dims, "×"));
}

void convert(const void* from, DType fromType, void* to, DType toType, std::int64_t count) {
  visitNumeric(fromType, [&]<class From>(From) {
    const auto* first = static_cast<const From*>(from);
    if (toType == DType::Bool) {
      std::transform(first, first + count, static_cast<std::uint8_t*>(to),
                     [](From value) { return converted<double>(value) != 0; });
      return;
    }
    visitNumeric(toType, [&]<class To>(To) {
      std::transform(first, first + count, static_cast<To*>(to),
                     [](From value) { return converted<To>(value); });
    });
  });
}

std::span<const double> DoublesOf::next() {
  const std::int64_t count = std::min<std::int64_t>(std::ssize(piece_), tensor_.size() - done_);
  if (count == 0) return {};
  convert(tensor_.data() + done_ * byteSize(tensor_.dtype()), tensor_.dtype(), piece_.data(),
          DType::Float64, count);
  done_ += count;
  return std::span(piece_).first(count);
}

double relativeError(const Tensor& got, const Tensor& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (got.dims() != expected.dims()) return kInfinity;
  DoublesOf ofGot(got);
  DoublesOf ofExpected(expected);
  double difference = 0;
  double magnitude = 0;
  for (auto mine = ofGot.next(); !mine.empty(); mine = ofGot.next()) {
    const std::span<const double> theirs = ofExpected.next();
    for (std::size_t i = 0; i < mine.size(); ++i) {
      const double a = mine[i];
      const double b = theirs[i];
      if (std::isfinite(a) && std::isfinite(b)) {
        difference = std::max(difference, std::abs(a - b));
        magnitude = std::max(magnitude, std::abs(b));
      } else if (a != b && std::isnan(a) + std::isnan(b) != 2) {
        return kInfinity;
      }
    }
  }
  return magnitude > 0 ? difference / magnitude : difference;
}

}  // namespace grapnel
