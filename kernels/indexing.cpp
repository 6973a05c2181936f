#include "kernels/indexing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/arrays.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

std::int64_t checkedIndex(std::int64_t index, std::int64_t size, Negatives negatives) {
  if (index < (negatives == Negatives::Fail ? 0 : -size) || index >= size)
    fail("the index {} does not lie within a dimension of {}", index, size);
  return index < 0 ? index + size : index;
}

// Exactly, whatever the distance between the ends.
double stepsBetween(std::int64_t start, std::int64_t limit, std::int64_t step) {
  if (step == 0 || start == limit || (start < limit) != (step > 0)) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t further = (distance(start, limit) - 1) / distance(step, 0);
  return static_cast<double>(further) + 1;
}

// In the type itself: the rounding of float32 decides how many values there are.
template <std::floating_point T>
double stepsBetween(T start, T limit, T step) {
  return std::ceil((limit - start) / step);
}

template <class T>
Tensor rangeIn(DType dtype, const Tensor& first, const Tensor& limit, const Tensor& stride) {
  const auto number = [&](const Tensor& scalar) {
    return *scalar.cast(dtype).reshaped({}).data<T>();
  };
  const T start = number(first);
  const T step = number(stride);
  const double count = stepsBetween(start, number(limit), step);
  if (step == 0 || std::isnan(count) || count > 0x1p40)
    fail("its step does not lead from its start to its limit");
  Tensor values(dtype, {static_cast<std::int64_t>(std::max(count, 0.0))});
  T* const y = values.data<T>();
  for (std::int64_t i = 0; i < values.size(); ++i)
    y[i] = std::is_integral_v<T> && i > 0 ? y[i - 1] + step : start + static_cast<T>(i) * step;
  return values;
}

template <class T>
Tensor combineRowsIn(DType wide, const Tensor& x, const Dims& places, const Dims& result,
                     cpu::Reduction reduction) {
  using enum cpu::Reduction;
  const double extreme = x.dtype() == DType::Float32 ? std::numeric_limits<float>::max() : HUGE_VAL;
  const double neutral =
      reduction == Max ? -extreme : (reduction == Min ? extreme : (reduction == Product ? 1 : 0));
  Tensor y = View(Tensor::filled(x.dtype(), result, neutral).cast(wide)).copy();
  const Tensor rows = x.cast(wide);
  const std::int64_t width = elementsBetween(y, 1, y.rank());
  if (rows.size() != width * std::ssize(places)) fail("its places do not fit its rows");
  for (std::int64_t i = 0; i < rows.size(); ++i) {
    if (places[i / width] < 0) continue;
    T& total = y.data<T>()[checkedIndex(places[i / width], result[0], Negatives::Fail) * width +
                           i % width];
    const T value = rows.data<T>()[i];
    // Integers wrap around.
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    if (reduction == Sum) total = static_cast<T>(Wrapping(total) + Wrapping(value));
    if (reduction == Product) total = static_cast<T>(Wrapping(total) * Wrapping(value));
    if (reduction == Max) total = std::max(total, value);
    if (reduction == Min) total = std::min(total, value);
  }
  return y;
}

// In float32, as the engines compute it.
float overlapOf(const float* a, const float* b) {
  float areaOfA = 1;
  float areaOfB = 1;
  float common = 1;
  for (int side = 0; side < 2; ++side) {
    const auto [startOfA, endOfA] = std::minmax(a[side], a[side + 2]);
    const auto [startOfB, endOfB] = std::minmax(b[side], b[side + 2]);
    areaOfA *= endOfA - startOfA;
    areaOfB *= endOfB - startOfB;
    common *= std::max(std::min(endOfA, endOfB) - std::max(startOfA, startOfB), 0.0F);
  }
  return common > 0 ? common / (areaOfA + areaOfB - common) : 0;
}

}  // namespace

Dims checkedIndices(Dims indices, std::int64_t size, Negatives negatives) {
  for (std::int64_t& index : indices) index = checkedIndex(index, size, negatives);
  return indices;
}

Dims flatPlaces(const Dims& indices, const Dims& dims, std::int64_t width, Negatives negatives) {
  if (width < 1 || width > std::ssize(dims))
    fail("its indices do not fit the shape {}", toString(dims));
  Dims places(indices.size() / width);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    const std::int64_t size = dims[i % width];
    places[i / width] = places[i / width] * size + checkedIndex(indices[i], size, negatives);
  }
  return places;
}

std::pair<Tensor, Dims> rowsNamed(const Tensor& x, const Tensor& coordinates, Negatives negatives) {
  const std::int64_t width = coordinates.rank() > 0 ? coordinates.dims().back() : 0;
  Dims rows = flatPlaces(integersIn(coordinates), x.dims(), width, negatives);
  const auto middle = static_cast<int>(width);
  return {x.reshaped({elementsBetween(x, 0, middle), elementsBetween(x, middle, x.rank())}),
          std::move(rows)};
}

void putRows(const Tensor& into, const Dims& places, const Tensor& rows) {
  for (std::int64_t i = 0; i < std::ssize(places); ++i)
    View(into).narrow(0, places[i], 1).assign(View(rows).narrow(0, i, 1));
}

Tensor nonZeroPlaces(const Tensor& x) {
  const Tensor holds = x.cast(DType::Bool);
  const Dims strides = cpu::stridesOf(x.dims());
  Dims coordinates;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (holds.data<std::uint8_t>()[i] == 0) continue;
    ++count;
    for (int axis = 0; axis < x.rank(); ++axis)
      coordinates.push_back(i / strides[axis] % x.dims()[axis]);
  }
  return tensorOf(coordinates, {count, x.rank()});
}

std::pair<Tensor, Tensor> topK(const Tensor& x, std::int64_t k, bool largest) {
  if (x.rank() == 0 || k < 0 || k > x.dims().back())
    fail("the shape {} has no {} largest", toString(x.dims()), k);
  const std::int64_t length = x.dims().back();
  const bool exact = !isFloating(x.dtype()) && x.dtype() != DType::UInt64;
  const Tensor keys = x.cast(exact ? DType::Int64 : DType::Float64);
  const auto real = [&](std::int64_t at) {
    return std::isnan(keys.data<double>()[at]) ? HUGE_VAL : keys.data<double>()[at];
  };
  const auto before = [&](std::int64_t a, std::int64_t b) {
    const auto* integers = keys.data<std::int64_t>();
    const auto [low, high] = largest ? std::pair(b, a) : std::pair(a, b);
    return exact ? std::pair(integers[low], a) < std::pair(integers[high], b)
                 : std::pair(real(low), a) < std::pair(real(high), b);
  };
  Dims places;
  Dims row(x.size() > 0 ? length : 0);
  for (std::int64_t first = 0; first < x.size(); first += length) {
    std::iota(row.begin(), row.end(), first);
    std::partial_sort(row.begin(), row.begin() + k, row.end(), before);
    places.insert(places.end(), row.begin(), row.begin() + k);
  }
  Dims dims = x.dims();
  dims.back() = k;
  const Tensor values = take(x.reshaped({x.size()}), 0, places).reshaped(dims);
  for (std::int64_t& place : places) place %= length;
  return {values, tensorOf(places, dims)};
}

Tensor combineRows(const Tensor& x, const Dims& places, const Dims& result,
                   cpu::Reduction reduction) {
  return isFloating(x.dtype())
             ? combineRowsIn<double>(DType::Float64, x, places, result, reduction)
             : combineRowsIn<std::int64_t>(DType::Int64, x, places, result, reduction);
}

Dims suppressBoxes(const Tensor& boxes, const Tensor& scores, std::int64_t most, double overlap,
                   double threshold) {
  if (scores.rank() != 1 || boxes.dims() != Dims{scores.size(), 4})
    fail("its boxes, of shape {}, do not fit its scores", toString(boxes.dims()));
  const Tensor corners = boxes.cast(DType::Float32);
  const auto box = [&](std::int64_t index) { return corners.data<float>() + 4 * index; };
  const std::vector<double> values = scores.toDoubles();
  Dims taken;
  for (const std::int64_t next : integersIn(topK(scores, scores.size()).second)) {
    const auto covers = [&](std::int64_t other) {
      return overlapOf(box(next), box(other)) >= overlap;
    };
    if (std::ssize(taken) < most && values[next] > threshold && std::ranges::none_of(taken, covers))
      taken.push_back(next);
  }
  return taken;
}

Tensor triangle(const Tensor& x, std::int64_t diagonal, bool upper) {
  if (x.rank() < 2) fail("its input is no matrix");
  if (x.size() == 0) return x;
  const std::int64_t columns = x.dims().back();
  Tensor stays(DType::Bool, {x.dims().end()[-2], columns});
  for (std::int64_t i = 0; i < stays.size(); ++i) {
    const std::int64_t offset = i % columns - i / columns;
    stays.data<bool>()[i] = upper ? offset >= diagonal : offset <= diagonal;
  }
  return cpu::select(stays, x, scalarLike(x, 0));
}

Tensor range(const Tensor& start, const Tensor& limit, const Tensor& step) {
  if (!isFloating(start.dtype())) return rangeIn<std::int64_t>(DType::Int64, start, limit, step);
  return start.dtype() == DType::Float64 ? rangeIn<double>(DType::Float64, start, limit, step)
                                         : rangeIn<float>(DType::Float32, start, limit, step);
}

}  // namespace grapnel
