#include "kernels/cpu/reduce.h"

#include <Eigen/Core>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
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
  constexpr std::int64_t kElementsPerThread = 1 << 15;
  const bool adds = reduction == Reduction::Sum || reduction == Reduction::Mean;
#pragma omp parallel for schedule(static) if (totals.size() * length > kElementsPerThread)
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

}  // namespace

Tensor reduce(Reduction reduction, const Tensor& x, const Dims& axes) {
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
  if (isFloating(x.dtype()) && x.dtype() != DType::Float64) {
    reduceMiddle(reduction, arranged.cast(DType::Float32).data<float>(), length, inner, totals);
  } else {
    reduceMiddle(reduction, arranged.cast(DType::Float64).data<double>(), length, inner, totals);
  }
  constexpr double kLargestExact = 0x1p53;
  const double limit = byteSize(x.dtype()) == sizeof(double)
                           ? kLargestExact
                           : std::ldexp(1, 8 * static_cast<int>(byteSize(x.dtype())) - 1) - 1;
  if (x.size() > 0 && (x.dtype() == DType::Int32 || x.dtype() == DType::Int64) &&
      (Doubles(totals.data<double>(), totals.size()).abs() > limit).any())
    fail("the result overflows its type");
  return totals.cast(x.dtype());
}

Tensor positionOfExtreme(const Tensor& x, int axis, bool largest) {
  Dims dims = x.dims();
  const std::int64_t length = dims.at(axis);
  if (length == 0) fail("dimension {} is empty", axis);
  const std::int64_t inner = stridesOf(dims)[axis];
  dims.erase(dims.begin() + axis);
  const std::vector<double> values = x.toDoubles();
  Tensor positions(DType::Int64, dims);
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const double* first = &values[i / inner * length * inner + i % inner];
    std::int64_t best = 0;
    for (std::int64_t at = 1; at < length; ++at)
      if (largest ? first[at * inner] > first[best * inner]
                  : first[at * inner] < first[best * inner])
        best = at;
    positions.data<std::int64_t>()[i] = best;
  }
  return positions;
}

}  // namespace grapnel::cpu
