// Exponentials and what is made of them, on float32 vectors. Highway includes this file once for
// each instruction set, hence the toggling guard.

#if defined(GRAPNEL_CPU_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPNEL_CPU_FUNCTIONS_INL_H
#undef GRAPNEL_CPU_FUNCTIONS_INL_H
#else
#define GRAPNEL_CPU_FUNCTIONS_INL_H
#endif

#include <hwy/highway.h>

#include <numbers>

#include "kernels/cpu/elements-inl.h"
#include "kernels/pointwise.h"

HWY_BEFORE_NAMESPACE();
namespace grapnel::cpu::HWY_NAMESPACE {

HWY_INLINE Floats all(double value) { return hn::Set(kFloats, static_cast<float>(value)); }

HWY_INLINE Floats keepingNan(Floats x, Floats result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

// 2^x to 2e-7 of itself. It is 0 below −126.5 and infinite above 127.5, and loses a NaN.
HWY_INLINE Floats powerOfTwo(Floats x) {
  // A sum with this rounds to a whole number, which then stands in the lowest bits as an exponent.
  constexpr double kRounder = 0x1.8p23 + 127;
  x = hn::Min(hn::Max(x, all(-127)), all(128));
  const Floats whole = hn::Add(x, all(kRounder));
  const Floats rest = hn::Sub(x, hn::Sub(whole, all(kRounder)));
  // Chebyshev's interpolation from −½ to ½.
  Floats sum = all(0.00133908634);
#pragma GCC unroll 5
  // NOLINTNEXTLINE(modernize-use-std-numbers): fitted, and only near ln 2
  for (const double factor : {0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.0})
    sum = hn::MulAdd(sum, rest, all(factor));
  return hn::Mul(sum, hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kWords, whole))));
}

// x · sigmoid(factor · argument)
HWY_INLINE Floats gated(Floats x, Floats argument, double factor) {
  return hn::Div(
      x, hn::Add(all(1), powerOfTwo(hn::Mul(argument, all(-factor * std::numbers::log2e)))));
}

// erfc(factor · |x|) / 2, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Floats tailBeyond(Floats x, double factor) {
  const Floats t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.3275911 * factor), all(1)));
  Floats sum = all(1.061405429 / 2);
#pragma GCC unroll 4
  for (const double term : {-1.453152027, 1.421413741, -0.284496736, 0.254829592})
    sum = hn::MulAdd(sum, t, all(term / 2));
  return hn::Mul(hn::Mul(sum, t),
                 powerOfTwo(hn::Mul(hn::Mul(x, x), all(-factor * factor * std::numbers::log2e))));
}

// Near 0 the tail has too few digits, and Taylor's series takes over.
HWY_INLINE Floats errorFunction(Floats x) {
  const Floats square = hn::Mul(x, x);
  Floats sum = all(-1.0 / 1320);
#pragma GCC unroll 5
  for (const double term : {1.0 / 216, -1.0 / 42, 1.0 / 10, -1.0 / 3, 1.0})
    sum = hn::MulAdd(sum, square, all(term));
  return hn::IfThenElse(hn::Gt(square, all(0.25)),
                        hn::CopySign(hn::MulAdd(tailBeyond(x, 1), all(-2), all(1)), x),
                        hn::Mul(hn::Mul(x, all(2 * std::numbers::inv_sqrtpi)), sum));
}

template <Pointwise kFunction>
HWY_INLINE Floats activated(Floats x) {
  using enum Pointwise;
  if constexpr (kFunction == Relu) {
    // Not a maximum, which would turn NaN into zero.
    return hn::IfThenZeroElse(hn::Lt(x, all(0)), x);
  } else if constexpr (kFunction == Relu6) {
    return hn::IfThenElse(hn::Gt(x, all(6)), all(6), activated<Relu>(x));
  } else if constexpr (kFunction == HardSwish) {
    return hn::Mul(x, hn::Min(hn::Max(hn::MulAdd(x, all(1.0 / 6), all(0.5)), all(0)), all(1)));
  } else if constexpr (kFunction == Sigmoid) {
    return keepingNan(x, gated(all(1), x, 1));
  } else if constexpr (kFunction == Swish) {
    return gated(x, x, 1);
  } else if constexpr (kFunction == GeluByTanh) {
    return gated(x, hn::MulAdd(hn::Mul(x, x), hn::Mul(x, all(0.044715)), x),
                 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  } else if constexpr (kFunction == Mish) {
    // tanh(log(1 + e)) is n / (n + 2), where n = e · (e + 2).
    const Floats e = powerOfTwo(hn::Min(hn::Mul(x, all(std::numbers::log2e)), all(60)));
    const Floats n = hn::Mul(e, hn::Add(e, all(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, all(2))));
  } else if constexpr (kFunction == Erf) {
    return errorFunction(x);
  } else {
    static_assert(kFunction == Gelu);
    const Floats tail = tailBeyond(x, 1 / std::numbers::sqrt2);
    return hn::Mul(x, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail)));
  }
}

}  // namespace grapnel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
