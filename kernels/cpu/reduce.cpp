#include "kernels/cpu/reduce.h"

#include <Eigen/Core>

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/tuning.h"
#include "kernels/error.h"
#include "kernels/reference/arrays.h"
#include "kernels/reference/switch.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::cpu {
namespace {

using Doubles = Eigen::Map<Eigen::ArrayXd>;
template <class T>
using Values = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;

double neutral(Reduction reduction) {
  if (reduction == Reduction::Max || reduction == Reduction::Min)
    return reduction == Reduction::Max ? -HUGE_VAL : HUGE_VAL;
  return reduction == Reduction::Product ? 1 : 0;
}

template <class T>
void combine(Reduction reduction, const T* from, double* into, std::int64_t count) {
  const Values<T> row(from, count);
  const auto& values = row.template cast<double>();
  Doubles totals(into, count);
  switch (reduction) {
    case Reduction::Product: totals *= values; break;
    case Reduction::Max: totals = (values > totals || values.isNaN()).select(values, totals); break;
    case Reduction::Min: totals = (values < totals || values.isNaN()).select(values, totals); break;
    default: totals += values;
  }
}

// Reduces outer × length × inner along its middle.
template <class T>
void reduceMiddle(Reduction reduction, const T* from, std::int64_t length, std::int64_t inner,
                  Tensor& totals) {
  const bool adds = reduction == Reduction::Sum || reduction == Reduction::Mean;
#pragma omp parallel for schedule(static) if (totals.size() * length > tuning.movesPerThread)
  for (std::int64_t outer = 0; outer < totals.size() / inner; ++outer) {
    const T* block = from + outer * length * inner;
    double* into = totals.data<double>() + outer * inner;
    if (inner == 1 && adds) {
      *into = Values<T>(block, length).template cast<double>().sum();
    } else {
      for (std::int64_t i = 0; i < length; ++i) combine(reduction, block + i * inner, into, inner);
    }
    if (reduction == Reduction::Mean) Doubles(into, inner) /= static_cast<double>(length);
  }
}

// Sums and products wrap round, as TensorFlow's do.
template <class T>
T reduceIntegers(Reduction reduction, const T* from, std::int64_t length, std::int64_t stride,
                 T total) {
  for (std::int64_t i = 0; i < length; ++i) {
    const T value = from[i * stride];
    const auto [a, b] = std::pair<std::uint64_t, std::uint64_t>(total, value);
    if (reduction == Reduction::Max || reduction == Reduction::Min) {
      total = reduction == Reduction::Max ? std::max(total, value) : std::min(total, value);
    } else {
      total = static_cast<T>(reduction == Reduction::Product ? a * b : a + b);
    }
  }
  return reduction == Reduction::Mean && length > 0 ? total / static_cast<T>(length) : total;
}

template <class T>
Tensor reduceExactly(Reduction reduction, const Tensor& x, std::int64_t length, std::int64_t inner,
                     const Dims& dims) {
  const DType wide = std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
  const Tensor values = x.cast(wide);
  Tensor totals = Tensor::filled(x.dtype(), dims, neutral(reduction)).cast(wide);
  for (std::int64_t i = 0; i < totals.size(); ++i)
    totals.data<T>()[i] =
        reduceIntegers(reduction, values.data<T>() + i / inner * length * inner + i % inner, length,
                       inner, totals.data<T>()[i]);
  return totals.cast(x.dtype());
}

// A NaN is never the extreme, unless there is nothing else.
template <class T>
void findExtremes(const Tensor& values, std::int64_t length, std::int64_t inner, bool largest,
                  Tensor& positions) {
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const T* first = values.data<T>() + i / inner * length * inner + i % inner;
    T best = largest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
    std::int64_t& position = positions.data<std::int64_t>()[i] = 0;
    for (std::int64_t at = 0; at < length; ++at) {
      if (largest ? first[at * inner] > best : first[at * inner] < best) {
        best = first[at * inner];
        position = at;
      }
    }
  }
}

}  // namespace

Tensor reduce(Reduction reduction, const Tensor& x, const Dims& axes) {
  if (ReferenceKernels::inUse()) return reference::reduce(reduction, x, axes);
  Dims dims = x.dims();
  Dims order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::vector<bool> reduced(x.rank());
  for (const std::int64_t axis : axes) reduced[checkedAxis(axis, x.rank())] = true;
  const auto isReduced = [&](std::int64_t axis) { return reduced[axis]; };
  // The axes that stay and lie among the reduced ones move in front of those.
  const auto innerBegin = std::ranges::find_if(order | std::views::reverse, isReduced).base();
  std::stable_partition(order.begin(), innerBegin, std::not_fn(isReduced));
  std::int64_t length = 1;
  for (int axis = 0; axis < x.rank(); ++axis)
    if (reduced[axis]) length *= std::exchange(dims[axis], 1);

  Tensor totals = Tensor::filled(DType::Float64, dims, neutral(reduction));
  if (totals.size() == 0) return totals.cast(x.dtype());
  const std::int64_t inner =
      std::accumulate(innerBegin, order.end(), std::int64_t{1},
                      [&](auto size, auto axis) { return size * dims[axis]; });
  const Tensor arranged = std::ranges::is_sorted(order) ? x : transpose(x, order);
  if (x.dtype() == DType::UInt64)
    return reduceExactly<std::uint64_t>(reduction, arranged, length, inner, dims);
  if (!isFloating(x.dtype()))
    return reduceExactly<std::int64_t>(reduction, arranged, length, inner, dims);
  if (x.dtype() != DType::Float64) {
    reduceMiddle(reduction, arranged.cast(DType::Float32).data<float>(), length, inner, totals);
  } else {
    reduceMiddle(reduction, arranged.cast(DType::Float64).data<double>(), length, inner, totals);
  }
  return totals.cast(x.dtype());
}

Tensor positionOfExtreme(const Tensor& x, int axis, bool largest) {
  Dims dims = x.dims();
  const std::int64_t length = dims.at(axis);
  if (length == 0) fail("dimension {} is empty", axis);
  const std::int64_t inner = stridesOf(dims)[axis];
  dims.erase(dims.begin() + axis);
  Tensor positions(DType::Int64, dims);
  if (isFloating(x.dtype())) {
    findExtremes<double>(x.cast(DType::Float64), length, inner, largest, positions);
  } else if (x.dtype() == DType::UInt64) {
    findExtremes<std::uint64_t>(x, length, inner, largest, positions);
  } else {
    findExtremes<std::int64_t>(x.cast(DType::Int64), length, inner, largest, positions);
  }
  return positions;
}

}  // namespace grapnel::cpu
