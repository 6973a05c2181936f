#include "kernels/reference/elementwise.h"

#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "kernels/reference/positions.h"
#include "kernels/view.h"

namespace grapnel::reference {
namespace {

using enum Pointwise;

template <class T>
struct Scalars {
  T a;
  T b;
  double alpha;
  double beta;
};

template <class T>
using Formulas = std::map<Pointwise, std::function<T(Scalars<T>)>>;

// These read the same for floats and integers.
template <class T>
Formulas<T> withComparisons(Formulas<T> formulas) {
  formulas.insert({
      {Relu, [](auto x) { return std::max<T>(x.a, 0); }},
      {Relu6, [](auto x) { return std::clamp<T>(x.a, 0, 6); }},
      {Sign, [](auto x) { return x.a > 0 ? 1 : (x.a < 0 ? -1 : x.a); }},
      {Maximum, [](auto x) { return std::isnan(x.b) ? x.b : std::max(x.a, x.b); }},
      {Minimum, [](auto x) { return std::isnan(x.b) ? x.b : std::min(x.a, x.b); }},
      {IsNan, [](auto x) { return std::isnan(x.a); }},
      {IsInf, [](auto x) { return std::isinf(x.a); }},
      {IsFinite, [](auto x) { return std::isfinite(x.a); }},
      {Equal, [](auto x) { return x.a == x.b; }},
      {NotEqual, [](auto x) { return x.a != x.b; }},
      {Less, [](auto x) { return x.a < x.b; }},
      {LessEqual, [](auto x) { return x.a <= x.b; }},
      {Greater, [](auto x) { return x.a > x.b; }},
      {GreaterEqual, [](auto x) { return x.a >= x.b; }},
      {Not, [](auto x) { return x.a == 0; }},
      {And, [](auto x) { return x.a != 0 && x.b != 0; }},
      {Or, [](auto x) { return x.a != 0 || x.b != 0; }},
  });
  return formulas;
}

// A remainder with the sign of its divisor.
template <class T>
T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it is a table.
const Formulas<double>& realFormulas() {
  constexpr double kSeluLambda = kUsualSelu.beta;
  constexpr double kSeluAlpha = kUsualSelu.alpha;
  static const auto kFormulas = withComparisons<double>({
      {Exp, [](auto x) { return std::exp(x.a); }},
      {Log, [](auto x) { return std::log(x.a); }},
      {Sigmoid, [](auto x) { return 1 / (1 + std::exp(-x.a)); }},
      {Tanh, [](auto x) { return std::tanh(x.a); }},
      {Sqrt, [](auto x) { return std::sqrt(x.a); }},
      {Rsqrt, [](auto x) { return 1 / std::sqrt(x.a); }},
      {Reciprocal, [](auto x) { return 1 / x.a; }},
      {Log1p, [](auto x) { return std::log1p(x.a); }},
      {Expm1, [](auto x) { return std::expm1(x.a); }},
      {Erf, [](auto x) { return std::erf(x.a); }},
      {Erfc, [](auto x) { return std::erfc(x.a); }},
      {Sin, [](auto x) { return std::sin(x.a); }},
      {Cos, [](auto x) { return std::cos(x.a); }},
      {Tan, [](auto x) { return std::tan(x.a); }},
      {Asin, [](auto x) { return std::asin(x.a); }},
      {Acos, [](auto x) { return std::acos(x.a); }},
      {Atan, [](auto x) { return std::atan(x.a); }},
      {Sinh, [](auto x) { return std::sinh(x.a); }},
      {Cosh, [](auto x) { return std::cosh(x.a); }},
      {Floor, [](auto x) { return std::floor(x.a); }},
      {Ceil, [](auto x) { return std::ceil(x.a); }},
      {Round, [](auto x) { return std::rint(x.a); }},
      {Elu, [](auto x) { return x.a > 0 ? x.a : x.alpha * std::expm1(x.a); }},
      {Celu, [](auto x) { return x.a > 0 ? x.a : x.alpha * std::expm1(x.a / x.alpha); }},
      {Selu, [](auto x) { return x.beta * (x.a > 0 ? x.a : x.alpha * std::expm1(x.a)); }},
      {Gelu, [](auto x) { return 0.5 * x.a * std::erfc(-x.a / std::numbers::sqrt2); }},
      {GeluByTanh,
       [](auto x) {
         const double inner = std::sqrt(2 / std::numbers::pi) * (x.a + 0.044715 * std::pow(x.a, 3));
         return 0.5 * x.a * (1 + std::tanh(inner));
       }},
      {HardSigmoid, [](auto x) { return std::clamp(x.alpha * x.a + x.beta, 0.0, 1.0); }},
      {HardSwish, [](auto x) { return x.a * std::clamp(x.a + 3, 0.0, 6.0) / 6; }},
      {Mish, [](auto x) { return x.a * std::tanh(std::log1p(std::exp(x.a))); }},
      {Swish, [](auto x) { return x.a * (1 / (1 + std::exp(-x.alpha * x.a))); }},
      // Past 40, the two are the same double, and the power may overflow.
      {Softplus, [](auto x) { return x.a > 40 ? x.a : std::log1p(std::exp(x.a)); }},
      {Softsign, [](auto x) { return x.a / (1 + std::abs(x.a)); }},
      {LeakyRelu, [](auto x) { return x.a >= 0 ? x.a : x.alpha * x.a; }},
      {Abs, [](auto x) { return std::abs(x.a); }},
      {Neg, [](auto x) { return -x.a; }},
      {Square, [](auto x) { return x.a * x.a; }},

      {Add, [](auto x) { return x.a + x.b; }},
      {Sub, [](auto x) { return x.a - x.b; }},
      {Mul, [](auto x) { return x.a * x.b; }},
      {Div, [](auto x) { return x.a / x.b; }},
      {DivNoNan, [](auto x) { return x.b == 0 ? 0 : x.a / x.b; }},
      {MulNoNan, [](auto x) { return x.b == 0 ? 0 : x.a * x.b; }},
      {Atan2, [](auto x) { return std::atan2(x.a, x.b); }},
      {FloorMod, [](auto x) { return floored(std::fmod(x.a, x.b), x.b); }},
      {Remainder, [](auto x) { return std::fmod(x.a, x.b); }},
      {PRelu, [](auto x) { return x.a >= 0 ? x.a : x.a * x.b; }},
      {Pow, [](auto x) { return std::pow(x.a, x.b); }},
      {SquaredDifference, [](auto x) { return (x.a - x.b) * (x.a - x.b); }},

      // Here `a` is the gradient, and `b` the activation's input or, for the ELUs, its output.
      {ReluGrad, [](auto x) { return x.b > 0 ? x.a : 0 * x.a; }},
      {Relu6Grad, [](auto x) { return x.b > 0 && x.b < 6 ? x.a : 0 * x.a; }},
      {LeakyReluGrad, [](auto x) { return x.b > 0 ? x.a : x.alpha * x.a; }},
      {EluGrad, [](auto x) { return x.b < 0 ? x.a * (x.b + 1) : x.a; }},
      {SeluGrad,
       [](auto x) { return x.a * (x.b < 0 ? x.b + kSeluLambda * kSeluAlpha : kSeluLambda); }},
      {SoftplusGrad, [](auto x) { return x.a / (1 + std::exp(-x.b)); }},
      // Here `a` is the function's output, and `b` the gradient.
      {SigmoidGrad, [](auto x) { return x.b * x.a * (1 - x.a); }},
      {TanhGrad, [](auto x) { return x.b * (1 - x.a * x.a); }},
      {SqrtGrad, [](auto x) { return 0.5 * x.b / x.a; }},
      {RsqrtGrad, [](auto x) { return -0.5 * x.b * x.a * x.a * x.a; }},
      {ReciprocalGrad, [](auto x) { return -x.b * x.a * x.a; }},
  });
  return kFormulas;
}

// Unsigned arithmetic wraps round, where signed would overflow.
std::uint64_t bitsOf(std::int64_t value) { return static_cast<std::uint64_t>(value); }

std::int64_t roundedDown(std::int64_t a, std::int64_t b) {
  return a / b - (floored(a % b, b) == a % b ? 0 : 1);
}

const Formulas<std::int64_t>& integerFormulas() {
  static const auto kFormulas = withComparisons<std::int64_t>({
      {Abs, [](auto x) { return x.a < 0 ? -bitsOf(x.a) : bitsOf(x.a); }},
      {Neg, [](auto x) { return -bitsOf(x.a); }},
      {Square, [](auto x) { return bitsOf(x.a) * bitsOf(x.a); }},
      {Add, [](auto x) { return bitsOf(x.a) + bitsOf(x.b); }},
      {Sub, [](auto x) { return bitsOf(x.a) - bitsOf(x.b); }},
      {Mul, [](auto x) { return bitsOf(x.a) * bitsOf(x.b); }},
      {SquaredDifference,
       [](auto x) { return (bitsOf(x.a) - bitsOf(x.b)) * (bitsOf(x.a) - bitsOf(x.b)); }},
      {PRelu, [](auto x) { return x.a >= 0 ? bitsOf(x.a) : bitsOf(x.a) * bitsOf(x.b); }},
      // The processor traps on the lowest integer divided by −1.
      {Div, [](auto x) { return x.b == -1 ? -bitsOf(x.a) : bitsOf(x.a / x.b); }},
      {FloorDiv, [](auto x) { return x.b == -1 ? -bitsOf(x.a) : bitsOf(roundedDown(x.a, x.b)); }},
      {FloorMod, [](auto x) { return x.b == -1 ? 0 : floored(x.a % x.b, x.b); }},
      {Remainder, [](auto x) { return x.b == -1 ? 0 : x.a % x.b; }},
  });
  return kFormulas;
}

template <class T>
Tensor evaluate(const std::function<T(Scalars<T>)>& formula, const Tensor& a, const Tensor& b,
                AlphaBeta coefficients) {
  Tensor y(a.dtype(), broadcastDims(a.dims(), b.dims()));
  forEachPosition(y.dims(), [&](std::int64_t index, const Dims& position) {
    y.data<T>()[index] =
        formula({a.data<T>()[indexAt(position, a.dims())], b.data<T>()[indexAt(position, b.dims())],
                 coefficients.alpha, coefficients.beta});
  });
  return y;
}

}  // namespace

Tensor apply(Pointwise function, const Tensor& a, const Tensor& b, AlphaBeta coefficients,
             DType result) {
  using enum DType;
  if (!isFloating(a.dtype()))
    return evaluate<std::int64_t>(integerFormulas().at(function), a.cast(Int64), b.cast(Int64), {})
        .cast(result);
  const DType working = a.dtype() == Float64 ? Float64 : Float32;
  if (function == FloorDiv) {
    // In float32, 1 / 0.1 is rounded to 10 before it is floored.
    const Tensor quotient = apply(Div, a, b, {}, working);
    return apply(Floor, quotient, quotient, {}, result);
  }
  return evaluate(realFormulas().at(function), a.cast(Float64), b.cast(working).cast(Float64),
                  coefficients)
      .cast(result);
}

Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b, const Dims& dims) {
  const Tensor holds = View(condition).broadcastTo(dims).copy();
  const Tensor chosen = View(a).broadcastTo(dims).copy();
  Tensor y = View(b).broadcastTo(dims).copy();
  const std::size_t size = byteSize(y.dtype());
  for (std::int64_t i = 0; i < y.size(); ++i)
    if (holds.data<std::uint8_t>()[i] != 0)
      std::copy_n(chosen.data() + i * size, size, y.data() + i * size);
  return y;
}

}  // namespace grapnel::reference
