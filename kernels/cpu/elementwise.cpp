#include "kernels/cpu/elementwise.h"

#include <algorithm>

#include "kernels/cpu/row_functions.h"
#include "kernels/cpu/tuning.h"
#include "kernels/cpu/vector_rows.h"
#include "kernels/error.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/switch.h"
#include "kernels/view.h"

namespace grapnel::cpu {
namespace {

struct Axis {
  std::int64_t size = 1;
  std::int64_t aStride = 0;
  std::int64_t bStride = 0;
};

// Neighbouring dimensions that both operands walk alike become one.
std::vector<Axis> axesOf(const Dims& dims, const Tensor& a, const Tensor& b) {
  const Dims aStrides = broadcastStrides(a.dims(), dims.size());
  const Dims bStrides = broadcastStrides(b.dims(), dims.size());
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    if (!axes.empty() && axes.back().aStride == aStrides[i] * dims[i] &&
        axes.back().bStride == bStrides[i] * dims[i]) {
      axes.back() = {axes.back().size * dims[i], aStrides[i], bStrides[i]};
    } else {
      axes.push_back({dims[i], aStrides[i], bStrides[i]});
    }
  }
  return axes.empty() ? std::vector<Axis>{{1, 1, 1}} : axes;
}

template <class T>
void storeTruths(const T* values, std::int64_t count, std::uint8_t* truths) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) truths[i] = values[i] != 0 ? 1 : 0;
}

template <class T>
void sweep(void (*function)(const Row<T>&), DType working, const Tensor& a, const Tensor& b,
           AlphaBeta coefficients, Tensor& y) {
  std::vector<Axis> outer = axesOf(y.dims(), a, b);
  const Axis inner = outer.back();
  outer.pop_back();
  const std::int64_t chunk = tuning.chunk;
  const std::int64_t chunks = (inner.size + chunk - 1) / chunk;
  const auto read = [working](const Tensor& from, std::int64_t first, std::int64_t count,
                              T* scratch) -> const T* {
    if (from.dtype() == working) return from.data<T>() + first;
    convert(from.data() + first * byteSize(from.dtype()), from.dtype(), scratch, working, count);
    return scratch;
  };
#pragma omp parallel for schedule(static) if (y.size() > tuning.resultsPerThread)
  for (std::int64_t task = 0; task < y.size() / inner.size * chunks; ++task) {
    const std::int64_t start = task % chunks * chunk;
    const std::int64_t count = std::min(chunk, inner.size - start);
    std::int64_t aFirst = start * inner.aStride;
    std::int64_t bFirst = start * inner.bStride;
    std::int64_t rest = task / chunks;
    for (auto axis = outer.rbegin(); axis != outer.rend(); rest /= axis++->size) {
      aFirst += rest % axis->size * axis->aStride;
      bFirst += rest % axis->size * axis->bStride;
    }
    T scratch[3][Tuning::kLongestChunk];
    const std::int64_t first = task / chunks * inner.size + start;
    const T* left = read(a, aFirst, inner.aStride == 0 ? 1 : count, scratch[0]);
    const T* right = &a == &b ? left : read(b, bFirst, inner.bStride == 0 ? 1 : count, scratch[1]);
    const bool direct = y.dtype() == working;
    function({left, right, direct ? y.data<T>() + first : scratch[2], count, inner.aStride == 0,
              inner.bStride == 0, static_cast<T>(coefficients.alpha),
              static_cast<T>(coefficients.beta)});
    if (y.dtype() == DType::Bool) {
      storeTruths(scratch[2], count, y.data<std::uint8_t>() + first);
    } else if (!direct) {
      convert(scratch[2], working, y.data() + first * byteSize(y.dtype()), y.dtype(), count);
    }
  }
}

// Each operand is either as long as the result, or one element.
template <class T>
void choose(const Tensor& holds, const Tensor& a, const Tensor& b, Tensor& y) {
  const auto loop = [&](auto ofA, auto ofB) {
    const auto* truths = holds.data<std::uint8_t>();
    T* results = y.data<T>();
#pragma omp parallel for simd schedule(static) if (parallel : y.size() > tuning.resultsPerThread)
    for (std::int64_t i = 0; i < y.size(); ++i) {
      const T chosen = ofA(i);
      const T other = ofB(i);
      results[i] = truths[i] != 0 ? chosen : other;
    }
  };
  const auto reading = [](const Tensor& x, auto then) {
    if (x.size() == 1) return then([value = *x.data<T>()](std::int64_t) { return value; });
    then([values = x.data<T>()](std::int64_t i) { return values[i]; });
  };
  reading(a, [&](auto ofA) { reading(b, [&](auto ofB) { loop(ofA, ofB); }); });
}

bool divides(Pointwise function) {
  using enum Pointwise;
  return function == Div || function == FloorDiv || function == FloorMod || function == Remainder;
}

}  // namespace

Tensor apply(Pointwise function, const Tensor& x, AlphaBeta coefficients) {
  return apply(function, x, x, coefficients);
}

Tensor apply(Pointwise function, const Tensor& a, const Tensor& b, AlphaBeta coefficients) {
  const RowFunction& row = rowFunctions().at(function);
  const bool integers = !isFloating(a.dtype());
  if (!isNumeric(a.dtype()) || !isNumeric(b.dtype()) ||
      (integers && (!row.onIntegers || a.dtype() == DType::UInt64)))
    fail("its kernel does not take {}", toString(a.dtype()));
  if (integers && divides(function) && std::ranges::count(b.cast(DType::Int64).toDoubles(), 0) > 0)
    fail("an integer is divided by zero");
  const DType result = isTest(function) ? DType::Bool : a.dtype();
  if (ReferenceKernels::inUse()) return reference::apply(function, a, b, coefficients, result);
  Tensor y(result, broadcastDims(a.dims(), b.dims()));
  if (y.size() == 0) return y;
  if (integers) {
    sweep(row.onIntegers, DType::Int64, a, b, coefficients, y);
  } else if (a.dtype() == DType::Float64) {
    sweep(row.onDoubles, DType::Float64, a, b, coefficients, y);
  } else {
    const FloatRow quick = inVectors(function);
    sweep(quick ? quick : row.onFloats, DType::Float32, a, b, coefficients, y);
  }
  return y;
}

Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Dims dims = broadcastDims(condition.dims(), broadcastDims(a.dims(), b.dims()));
  const Tensor truths = condition.cast(DType::Bool);
  const Tensor other = b.cast(a.dtype());
  if (ReferenceKernels::inUse() || byteSize(a.dtype()) != sizeof(std::uint32_t))
    return reference::select(truths, a, other, dims);
  Tensor y(a.dtype(), dims);
  const auto whole = [&](const Tensor& x) {
    return x.size() == y.size() ? x : View(x).broadcastTo(dims).copy();
  };
  choose<std::uint32_t>(whole(truths), a.size() == 1 ? a : whole(a),
                        other.size() == 1 ? other : whole(other), y);
  return y;
}

}  // namespace grapnel::cpu
