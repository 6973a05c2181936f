#include "kernels/reference/arrays.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/reference/positions.h"
#include "kernels/view.h"

namespace grapnel::reference {
namespace {

using cpu::Reduction;

template <class T>
T combined(Reduction reduction, T total, T value) {
  // Integers wrap round.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const auto [a, b] = std::pair<Wrapping, Wrapping>(total, value);
  switch (reduction) {
    case Reduction::Max: return value > total || std::isnan(value) ? value : total;
    case Reduction::Min: return value < total || std::isnan(value) ? value : total;
    case Reduction::Product: return static_cast<T>(a * b);
    default: return static_cast<T>(a + b);
  }
}

template <class T>
Tensor reduceAs(DType wide, Reduction reduction, const Tensor& x, const Dims& dims) {
  double start = reduction == Reduction::Product ? 1 : 0;
  if (reduction == Reduction::Max) start = -HUGE_VAL;
  if (reduction == Reduction::Min) start = HUGE_VAL;
  Tensor totals = Tensor::filled(x.dtype(), dims, start).cast(wide);
  const Tensor values = x.cast(wide);
  forEachPosition(x.dims(), [&](std::int64_t index, const Dims& position) {
    T& total = totals.data<T>()[indexAt(position, dims)];
    total = combined(reduction, total, values.data<T>()[index]);
  });
  if (reduction == Reduction::Mean && (x.size() > 0 || std::is_floating_point_v<T>))
    for (std::int64_t i = 0; i < totals.size(); ++i) {
      const std::int64_t terms = x.size() / totals.size();
      totals.data<T>()[i] /= static_cast<T>(terms);
    }
  return totals.cast(x.dtype());
}

// The source's pixels along one axis that a resized pixel is mixed from, each with its weight.
// Positions are float32, as TensorFlow's are.
std::vector<std::pair<std::int64_t, double>> pixelsBehind(std::int64_t pixel, std::int64_t from,
                                                          std::int64_t to, cpu::Sampling sampling) {
  const float scale = sampling.alignCorners && to > 1
                          ? static_cast<float>(from - 1) / static_cast<float>(to - 1)
                          : static_cast<float>(from) / static_cast<float>(to);
  const float half = sampling.halfPixelCenters ? 0.5F : 0;
  const float center = (static_cast<float>(pixel) + half) * scale;
  const auto clamped = [from](float whole) {
    return std::clamp<std::int64_t>(std::llround(whole), 0, from - 1);
  };
  if (!sampling.bilinear)
    return {{clamped(sampling.alignCorners ? std::round(center) : std::floor(center)), 1}};
  const float position = center - half;
  const double past = position - std::floor(position);
  return {{clamped(std::floor(position)), 1 - past}, {clamped(std::ceil(position)), past}};
}

// Calls visit(element of the source, element of the resized images, weight).
template <class Visitor>
void forEachWeight(const Dims& source, const Dims& resized, cpu::Sampling sampling, Visitor visit) {
  forEachPosition({resized[0], resized[1], resized[2]}, [&](std::int64_t pixel, const Dims& at) {
    for (const auto& [row, rowWeight] : pixelsBehind(at[1], source[1], resized[1], sampling))
      for (const auto& [column, columnWeight] :
           pixelsBehind(at[2], source[2], resized[2], sampling))
        for (std::int64_t channel = 0; channel < source[3]; ++channel)
          visit(((at[0] * source[1] + row) * source[2] + column) * source[3] + channel,
                pixel * source[3] + channel, rowWeight * columnWeight);
  });
}

}  // namespace

void transpose(const Tensor& from, const Dims& permutation, Tensor& to) {
  const std::size_t bytes = byteSize(from.dtype());
  Dims source(permutation.size());
  forEachPosition(to.dims(), [&](std::int64_t index, const Dims& position) {
    for (std::size_t axis = 0; axis < source.size(); ++axis)
      source[permutation[axis]] = position[axis];
    std::memcpy(to.data() + index * bytes, from.data() + indexAt(source, from.dims()) * bytes,
                bytes);
  });
}

void copyStrided(const Dims& dims, std::size_t elementBytes,
                 const cpu::Strided<const std::byte>& from, const cpu::Strided<std::byte>& to) {
  forEachPosition(dims, [&](std::int64_t, const Dims& position) {
    const auto offset = [&](const Dims& strides) {
      return std::inner_product(position.begin(), position.end(), strides.begin(),
                                std::int64_t{0}) *
             static_cast<std::int64_t>(elementBytes);
    };
    std::memcpy(to.first + offset(to.strides), from.first + offset(from.strides), elementBytes);
  });
}

Tensor reduce(Reduction reduction, const Tensor& x, const Dims& axes) {
  Dims dims = x.dims();
  for (const std::int64_t axis : axes) dims[checkedAxis(axis, x.rank())] = 1;
  if (isFloating(x.dtype())) return reduceAs<double>(DType::Float64, reduction, x, dims);
  if (x.dtype() == DType::UInt64) return reduceAs<std::uint64_t>(x.dtype(), reduction, x, dims);
  return reduceAs<std::int64_t>(DType::Int64, reduction, x, dims);
}

Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width,
              cpu::Sampling sampling) {
  const std::vector<double> values = images.cast(DType::Float32).toDoubles();
  Tensor y = Tensor::filled(DType::Float64, {images.dims()[0], height, width, images.dims()[3]}, 0);
  forEachWeight(images.dims(), y.dims(), sampling, [&](auto source, auto resized, double weight) {
    y.data<double>()[resized] += weight * values[source];
  });
  return y.cast(DType::Float32);
}

Tensor resizeGradient(const Tensor& dy, std::int64_t height, std::int64_t width,
                      cpu::Sampling sampling) {
  const std::vector<double> values = dy.cast(DType::Float32).toDoubles();
  Tensor dx = Tensor::filled(DType::Float64, {dy.dims()[0], height, width, dy.dims()[3]}, 0);
  forEachWeight(dx.dims(), dy.dims(), sampling, [&](auto source, auto resized, double weight) {
    dx.data<double>()[source] += weight * values[resized];
  });
  return dx.cast(DType::Float32);
}

}  // namespace grapnel::reference
