#include "kernels/cpu/row_functions.h"

#include <Eigen/Core>

#include <cmath>
#include <limits>
#include <numbers>

namespace grapnel::cpu {
namespace {

using enum Pointwise;
using Integer = std::int64_t;

template <class F, class T>
void onArray(const Row<T>& row) {
  using Array = Eigen::Array<T, Eigen::Dynamic, 1>;
  Eigen::Map<Array>(row.y, row.count) = F()(Eigen::Map<const Array>(row.a, row.count));
}

// F takes (a), (a, b) or (a, b, alpha, beta).
template <class F, class T>
void onEach(const Row<T>& row) {
  const Integer count = row.count;
  auto* const y = row.y;
  const auto alpha = row.alpha;
  const auto beta = row.beta;
  const auto loop = [=](auto a, [[maybe_unused]] auto b) {
#pragma omp simd
    for (Integer i = 0; i < count; ++i) {
      if constexpr (std::is_invocable_v<F, T>) {
        y[i] = static_cast<T>(F()(a(i)));
      } else if constexpr (std::is_invocable_v<F, T, T>) {
        y[i] = static_cast<T>(F()(a(i), b(i)));
      } else {
        y[i] = static_cast<T>(F()(a(i), b(i), alpha, beta));
      }
    }
  };
  const auto along = [](const T* values) { return [values](Integer i) { return values[i]; }; };
  const auto repeating = [](const T* values) {
    return [value = *values](Integer) { return value; };
  };
  if constexpr (!std::is_invocable_v<F, T>) {
    if (row.aRepeats) return loop(repeating(row.a), along(row.b));
    if (row.bRepeats) return loop(along(row.a), repeating(row.b));
  }
  loop(along(row.a), along(row.b));
}

template <class F>
constexpr RowFunction byEigen(F) {
  return {onArray<F, float>, onArray<F, double>};
}
template <class F>
constexpr RowFunction real(F) {
  return {onEach<F, float>, onEach<F, double>};
}
// With `G` for the integers.
template <class F, class G = F>
constexpr RowFunction numeric(F function, G = {}) {
  RowFunction row = real(function);
  row.onIntegers = onEach<G, Integer>;
  return row;
}

// Integers wrap round, as TensorFlow's do.
template <class Op>
constexpr RowFunction wrapping(Op) {
  return numeric([](auto a, auto b) { return Op()(a, b); },
                 [](std::uint64_t a, std::uint64_t b) { return Op()(a, b); });
}

// The caller refuses a zero divisor.
constexpr auto kQuotient = [](Integer a, Integer b) {
  return b == -1 ? static_cast<Integer>(-static_cast<std::uint64_t>(a)) : a / b;
};
constexpr auto kRemainder = [](Integer a, Integer b) { return b == -1 ? 0 : a % b; };
constexpr auto kRoundsUp = [](auto remainder, auto divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
};

constexpr double kSeluScale = kUsualSelu.beta;
constexpr double kSeluDepth = kUsualSelu.alpha * kUsualSelu.beta;

constexpr auto kSoftplus = [](auto x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
};
constexpr auto kWithinUnit = [](auto x) { return x < 0 ? 0 : (x > 1 ? 1 : x); };
constexpr auto kGelu = []<class T>(T x) {
  return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<T>));
};
constexpr auto kGeluByTanh = []<class T>(T x) {
  constexpr T kSlope = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x / 2 * (1 + std::tanh(kSlope * (x + static_cast<T>(0.044715) * x * x * x)));
};

}  // namespace

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it is a table.
const std::unordered_map<Pointwise, RowFunction>& rowFunctions() {
  static const std::unordered_map<Pointwise, RowFunction> kFunctions = {
      {Exp, byEigen([](const auto& x) { return x.exp(); })},
      {Log, byEigen([](const auto& x) { return x.log(); })},
      {Sigmoid, byEigen([](const auto& x) { return x.logistic(); })},
      {Tanh, byEigen([](const auto& x) { return x.tanh(); })},
      {Sqrt, real([](auto x) { return std::sqrt(x); })},
      {Rsqrt, real([](auto x) { return 1 / std::sqrt(x); })},
      {Reciprocal, real([](auto x) { return 1 / x; })},
      {Log1p, real([](auto x) { return std::log1p(x); })},
      {Expm1, real([](auto x) { return std::expm1(x); })},
      {Erf, real([](auto x) { return std::erf(x); })},
      {Erfc, real([](auto x) { return std::erfc(x); })},
      {Sin, real([](auto x) { return std::sin(x); })},
      {Cos, real([](auto x) { return std::cos(x); })},
      {Tan, real([](auto x) { return std::tan(x); })},
      {Asin, real([](auto x) { return std::asin(x); })},
      {Acos, real([](auto x) { return std::acos(x); })},
      {Atan, real([](auto x) { return std::atan(x); })},
      {Sinh, real([](auto x) { return std::sinh(x); })},
      {Cosh, real([](auto x) { return std::cosh(x); })},
      {Floor, real([](auto x) { return std::floor(x); })},
      {Ceil, real([](auto x) { return std::ceil(x); })},
      {Round, real([](auto x) { return std::nearbyint(x); })},
      {Elu, real([](auto x, auto, auto alpha, auto) { return x < 0 ? alpha * std::expm1(x) : x; })},
      {Celu, real([](auto x, auto, auto alpha, auto) {
         return x < 0 ? alpha * std::expm1(x / alpha) : x;
       })},
      {Selu, real([](auto x, auto, auto alpha, auto beta) {
         return beta * (x < 0 ? alpha * std::expm1(x) : x);
       })},
      {Gelu, real(kGelu)},
      {GeluByTanh, real(kGeluByTanh)},
      {HardSigmoid,
       real([](auto x, auto, auto alpha, auto beta) { return kWithinUnit(alpha * x + beta); })},
      {HardSwish, real([](auto x) { return x * kWithinUnit((x + 3) / 6); })},
      {Mish, real([](auto x) { return x * std::tanh(kSoftplus(x)); })},
      {Swish, real([](auto x, auto, auto alpha, auto) { return x / (1 + std::exp(-alpha * x)); })},
      {Softplus, real(kSoftplus)},
      {Softsign, real([](auto x) { return x / (1 + std::abs(x)); })},
      {LeakyRelu, real([](auto x, auto, auto alpha, auto) { return x < 0 ? alpha * x : x; })},
      {Relu, numeric([](auto x) { return x < 0 ? 0 : x; })},
      {Relu6, numeric([](auto x) { return std::min<decltype(x)>(x < 0 ? 0 : x, 6); })},
      {Abs, numeric([](auto x) { return std::abs(x); },
                    [](Integer x) { return x < 0 ? -static_cast<std::uint64_t>(x) : x; })},
      {Neg, numeric([](auto x) { return -x; }, [](std::uint64_t x) { return -x; })},
      {Square, numeric([](auto x) { return x * x; }, [](std::uint64_t x) { return x * x; })},
      {Sign, numeric([](auto x) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); },
                     [](Integer x) { return std::clamp<Integer>(x, -1, 1); })},
      {IsNan, numeric([](auto x) { return std::isnan(x); })},
      {IsInf, numeric([](auto x) { return std::isinf(x); })},
      {IsFinite, numeric([](auto x) { return std::isfinite(x); })},
      {Not, numeric([](auto x) { return x == 0; })},

      {Add, wrapping(std::plus())},
      {Sub, wrapping(std::minus())},
      {Mul, wrapping(std::multiplies())},
      {Div, numeric([](auto a, auto b) { return a / b; }, kQuotient)},
      {DivNoNan, real([](auto a, auto b) { return b == 0 ? 0 : a / b; })},
      {MulNoNan, real([](auto a, auto b) { return b == 0 ? 0 : a * b; })},
      {Atan2, real([](auto a, auto b) { return std::atan2(a, b); })},
      {FloorDiv, numeric([](auto a, auto b) { return std::floor(a / b); },
                         [](Integer a, Integer b) {
                           return kQuotient(a, b) - (kRoundsUp(kRemainder(a, b), b) ? 1 : 0);
                         })},
      {FloorMod,
       numeric(
           [](auto a, auto b) { return std::fmod(a, b) + (kRoundsUp(std::fmod(a, b), b) ? b : 0); },
           [](Integer a, Integer b) {
             return kRemainder(a, b) + (kRoundsUp(kRemainder(a, b), b) ? b : 0);
           })},
      {Remainder, numeric([](auto a, auto b) { return std::fmod(a, b); }, kRemainder)},
      {PRelu, numeric([](auto x, auto slope) { return x < 0 ? x * slope : x; },
                      [](Integer x, std::uint64_t slope) { return x * (x < 0 ? slope : 1); })},
      {Pow, real([](auto a, auto b) { return std::pow(a, b); })},
      {SquaredDifference,
       numeric([](auto a, auto b) { return (a - b) * (a - b); },
               [](std::uint64_t a, std::uint64_t b) { return (a - b) * (a - b); })},
      {Maximum, numeric([](auto a, auto b) { return a > b || std::isnan(a) ? a : b; })},
      {Minimum, numeric([](auto a, auto b) { return a < b || std::isnan(a) ? a : b; })},
      {Equal, numeric([](auto a, auto b) { return a == b; })},
      {NotEqual, numeric([](auto a, auto b) { return a != b; })},
      {Less, numeric([](auto a, auto b) { return a < b; })},
      {LessEqual, numeric([](auto a, auto b) { return a <= b; })},
      {Greater, numeric([](auto a, auto b) { return a > b; })},
      {GreaterEqual, numeric([](auto a, auto b) { return a >= b; })},
      {And, numeric([](auto a, auto b) { return a != 0 && b != 0; })},
      {Or, numeric([](auto a, auto b) { return a != 0 || b != 0; })},

      // A product, so that a NaN in the gradient gets through.
      {ReluGrad, real([](auto dy, auto x) { return dy * (x > 0 ? 1 : 0); })},
      {Relu6Grad, real([](auto dy, auto x) { return dy * (x > 0 && x < 6 ? 1 : 0); })},
      {LeakyReluGrad,
       real([](auto dy, auto x, auto alpha, auto) { return x > 0 ? dy : alpha * dy; })},
      {EluGrad, real([](auto dy, auto y) { return y < 0 ? dy * (y + 1) : dy; })},
      {SeluGrad, real([](auto dy, auto y) { return dy * (y < 0 ? y + kSeluDepth : kSeluScale); })},
      {SoftplusGrad, real([](auto dy, auto x) { return dy / (1 + std::exp(-x)); })},
      {SigmoidGrad, real([](auto y, auto dy) { return dy * y * (1 - y); })},
      {TanhGrad, real([](auto y, auto dy) { return dy * (1 - y * y); })},
      {SqrtGrad, real([](auto y, auto dy) { return dy / (2 * y); })},
      {RsqrtGrad, real([](auto y, auto dy) { return -dy * y * y * y / 2; })},
      {ReciprocalGrad, real([](auto y, auto dy) { return -dy * y * y; })},
  };
  return kFunctions;
}

}  // namespace grapnel::cpu
