#include "kernels/cpu/vector_rows.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/vector_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "kernels/cpu/functions-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {
namespace {

template <Pointwise kFunction>
HWY_INLINE Floats combined(Floats a, Floats b, Floats alpha) {
  using enum Pointwise;
  if constexpr (kFunction == Add) {
    return hn::Add(a, b);
  } else if constexpr (kFunction == Sub) {
    return hn::Sub(a, b);
  } else if constexpr (kFunction == Mul) {
    return hn::Mul(a, b);
  } else if constexpr (kFunction == Div) {
    return hn::Div(a, b);
  } else if constexpr (kFunction == Maximum || kFunction == Minimum) {
    return keepingNan(a, hn::IfThenElse(kFunction == Maximum ? hn::Gt(a, b) : hn::Lt(a, b), a, b));
  } else if constexpr (kFunction == PRelu || kFunction == LeakyRelu) {
    return hn::IfThenElse(hn::Lt(a, all(0)), hn::Mul(a, kFunction == PRelu ? b : alpha), a);
  } else if constexpr (kFunction == Swish) {
    return gated(a, hn::Mul(a, alpha), 1);
  } else {
    return activated<kFunction>(a);
  }
}

template <Pointwise kFunction, bool kARepeats, bool kBRepeats>
HWY_INLINE void sweepRow(const Row<float> row) {
  const Floats alpha = all(row.alpha);
  const Floats firstA = all(*row.a);
  const Floats firstB = all(*row.b);
  const auto put = [&](auto access, std::int64_t at) HWY_ATTR {
    access.write(combined<kFunction>(kARepeats ? firstA : access.read(row.a + at),
                                     kBRepeats ? firstB : access.read(row.b + at), alpha),
                 row.y + at);
  };
  std::int64_t at = 0;
  for (; at + kLanes <= row.count; at += kLanes) put(Whole{}, at);
  if (at < row.count) put(Partial{row.count - at}, at);
}

template <Pointwise kFunction>
HWY_FLATTEN void onRow(const Row<float>& row) {
  if constexpr (!isUnary(kFunction)) {
    if (row.aRepeats) return sweepRow<kFunction, true, false>(row);
    if (!row.bRepeats) return sweepRow<kFunction, false, false>(row);
  }
  sweepRow<kFunction, false, true>(row);
}

template <Pointwise... kFunctions>
FloatRow rowAmong(Pointwise function) {
  FloatRow found = nullptr;
  ((found = function == kFunctions ? onRow<kFunctions> : found), ...);
  return found;
}

}  // namespace

FloatRow vectorRowOf(Pointwise function) {
  using enum Pointwise;
  return rowAmong<Add, Sub, Mul, Div, Maximum, Minimum, PRelu, LeakyRelu, Relu, Relu6, HardSwish,
                  Sigmoid, Swish, Gelu, GeluByTanh, Mish, Erf>(function);
}

void softmaxInVectors(const float* x, std::int64_t length, float* y) {
  const std::int64_t whole = length / kLanes * kLanes;
  const Partial rest{length - whole};
  const Floats last =
      hn::IfThenElse(hn::FirstN(kFloats, rest.count), rest.read(x + whole), all(-HUGE_VAL));
  Floats largest = last;
  for (std::int64_t at = 0; at < whole; at += kLanes) largest = hn::Max(largest, load(x + at));
  largest = hn::MaxOfLanes(kFloats, largest);
  const auto exponential = [largest](Floats values) HWY_ATTR {
    const Floats power = hn::Mul(hn::Sub(values, largest), all(std::numbers::log2e));
    return keepingNan(power, powerOfTwo(power));
  };

  const Floats lastShares = exponential(last);
  double total = 0;
  Floats sums = lastShares;
  for (std::int64_t at = 0; at < whole; at += kLanes) {
    const Floats shares = exponential(load(x + at));
    store(shares, y + at);
    sums = hn::Add(sums, shares);
    if ((at / kLanes + 1) % kTermsPerFlush != 0) continue;
    total += hn::GetLane(hn::SumOfLanes(kFloats, sums));
    sums = all(0);
  }
  sums = all(total + hn::GetLane(hn::SumOfLanes(kFloats, sums)));
  for (std::int64_t at = 0; at < whole; at += kLanes) store(hn::Div(load(y + at), sums), y + at);
  rest.write(hn::Div(lastShares, sums), y + whole);
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace grapnel::cpu {

HWY_EXPORT(vectorRowOf);
HWY_EXPORT(softmaxInVectors);

FloatRow inVectors(Pointwise function) { return HWY_DYNAMIC_DISPATCH(vectorRowOf)(function); }

void softmaxOfRow(const float* x, std::int64_t length, float* y) {
  HWY_DYNAMIC_DISPATCH(softmaxInVectors)(x, length, y);
}

}  // namespace grapnel::cpu
#endif
