// Functions as formulas of simpler ones, and reductions and norms as arithmetic.
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;
using enum Pointwise;
using cpu::Reduction;

namespace {

Port softplus(Lowering& to, Port x) {
  const Port small = to.apply(Exp, {to.apply(Neg, {to.apply(Abs, {x})})});
  return to.apply(Add, {to.apply(Relu, {x}), to.apply(Log, {to.apply(Add, small, 1)})});
}

// Formula 7.1.26 of Abramowitz and Stegun, which is off by 1.5e-7 at most.
Port errorFunction(Lowering& to, Port x) {
  constexpr double kSlope = 0.3275911;
  constexpr double kFactors[] = {-1.453152027, 1.421413741, -0.284496736, 0.254829592};
  const Port one = to.number(x, 1);
  const Port t =
      to.apply(Div, {one, to.apply(Add, {to.apply(Mul, to.apply(Abs, {x}), kSlope), one})});
  Port sum = to.apply(Mul, t, 1.061405429);
  for (const double factor : kFactors) sum = to.apply(Mul, {to.apply(Add, sum, factor), t});
  const Port tail = to.apply(Mul, {sum, to.apply(Exp, {to.apply(Neg, {to.apply(Square, {x})})})});
  return to.apply(Mul, {to.apply(Sub, {one, tail}), to.apply(Sign, {x})});
}

Legalized exponentialUnit(Lowering& to, Pointwise function, Port x, AlphaBeta coefficients) {
  const auto [alpha, scale] = coefficients;
  if (function == Selu) return to.apply(Mul, to.add(Elementwise{Elu, {x}, {alpha}}), scale);
  if (alpha == 1) return function == Celu ? Legalized(to.apply(Elu, {x})) : std::nullopt;
  const Port below = to.apply(Minimum, x, 0);
  const Port curve = to.apply(Elu, {function == Celu ? to.apply(Div, below, alpha) : below});
  return to.apply(Add, {to.apply(Relu, {x}), to.apply(Mul, curve, alpha)});
}

// Through a Relu6, which the op before it can take in.
Port hardSigmoid(Lowering& to, Port x, AlphaBeta coefficients) {
  const Port line = to.apply(Add, to.apply(Mul, x, 6 * coefficients.alpha), 6 * coefficients.beta);
  return to.apply(Mul, to.add(Clip{line, Value::of(0), Value::of(6)}), 1.0 / 6);
}

Port remainderOf(Lowering& to, Port x, Port divisor) {
  const DType dtype = to.typeOf(x);
  if (dtype == DType::UInt8) return to.apply(FloorMod, {x, divisor});
  // The magnitude of −128 is no int8.
  if (dtype == DType::Int8)
    return to.cast(to.apply(Remainder, {to.cast(x, DType::Int32), to.cast(divisor, DType::Int32)}),
                   dtype);
  const Port rest = to.apply(FloorMod, {to.apply(Abs, {x}), to.apply(Abs, {divisor})});
  return to.apply(Mul, {rest, to.apply(Sign, {x})});
}

// Most sizes fit in int32. For other numbers, each quotient of floats gives 20 more bits of the
// result. The first is made a little too small, so that no product overflows, and the last is exact
// since the division leaves no remainder.
Port quotientOfInt64(Lowering& to, Port x, Port divisor) {
  constexpr int kRounds = 4;
  constexpr double kShrunk = 1 - 0x1p-20;
  if (std::max(largestMagnitude(to.graph, x), largestMagnitude(to.graph, divisor)) <= INT32_MAX)
    return to.cast(to.apply(Div, {to.cast(x, DType::Int32), to.cast(divisor, DType::Int32)}),
                   DType::Int64);
  const Port real = to.cast(divisor, DType::Float32);
  Port rest = to.apply(Sub, {x, to.apply(Remainder, {x, divisor})});
  Port quotient;
  for (int round = 0; round < kRounds; ++round) {
    Port guess = to.apply(Div, {to.cast(rest, DType::Float32), real});
    if (round == 0) guess = to.apply(Mul, guess, kShrunk);
    if (round == kRounds - 1) guess = to.apply(Round, {guess});
    const Port part = to.cast(guess, DType::Int64);
    quotient = round == 0 ? part : to.apply(Add, {quotient, part});
    rest = to.apply(Sub, {rest, to.apply(Mul, {part, divisor})});
  }
  return quotient;
}

Port inTurn(Lowering& to, const Elementwise& work) {
  Port total = work.operands[0];
  for (const Port next : std::span(work.operands).subspan(1))
    total = to.apply(work.function, {total, next});
  return work.averages ? to.apply(Div, total, static_cast<double>(work.operands.size())) : total;
}

// Scales or zero points as floats, shaped to broadcast over x.
template <class T>
Port spread(Lowering& to, Port x, const std::vector<T>& values, int axis) {
  const Tensor vector = Tensor::of(DType::Float32, {std::ssize(values)},
                                   std::vector<double>(values.begin(), values.end()));
  return to.constant(vector.size() == 1 ? vector.reshaped({}) : along(vector, axis, to.rankOf(x)));
}

Port inverseDeviation(Lowering& to, Port variance, double epsilon) {
  return to.apply(Rsqrt, {to.apply(Add, variance, epsilon)});
}

Port scaledAndShifted(Lowering& to, Port x, int axis, Port scale, Port shift) {
  const auto byChannel = [&](Port vector) {
    return to.reshaped(vector, Shape(Dims(to.rankOf(x) - axis, 1)).with(0, to.shapeOf(vector)[0]));
  };
  const Port scaled = to.apply(Mul, {x, byChannel(scale)});
  return to.apply(Add, {scaled, byChannel(shift)});
}

Port standardized(Lowering& to, Port x, int firstAxis, double epsilon,
                  Centering centering = Centering::Mean) {
  const Dims axes = countingUp(firstAxis, to.rankOf(x));
  if (centering == Centering::Mean) x = to.apply(Sub, {x, to.reduced(Reduction::Mean, x, axes)});
  return to.apply(
      Mul,
      {x, inverseDeviation(to, to.reduced(Reduction::Mean, to.apply(Square, {x}), axes), epsilon)});
}

}  // namespace

Legalized legalize(Lowering& to, const Elementwise& work, Lack lack) {
  const Port x = work.operands.front();
  const Port second = work.operands.back();
  if (!isUnary(work.function) && (work.operands.size() != 2 || work.averages))
    return inTurn(to, work);
  if (lack == Lack::Type) {
    if (work.function == Div && to.typeOf(x) == DType::Int64) return quotientOfInt64(to, x, second);
    if (work.function == Abs) return to.apply(Maximum, {x, to.apply(Neg, {x})});
    if (work.function == Sign) return to.apply(Minimum, to.apply(Maximum, x, -1), 1);
    if (work.function == Relu) return to.apply(Maximum, x, 0);
    return work.function == Square ? Legalized(to.apply(Mul, {x, x})) : std::nullopt;
  }
  switch (work.function) {
    case Celu:
    case Elu:
    case Selu: return exponentialUnit(to, work.function, x, work.coefficients);
    case Erf: return errorFunction(to, x);
    case HardSigmoid: return hardSigmoid(to, x, work.coefficients);
    case Mish: return to.apply(Mul, {x, to.apply(Tanh, {softplus(to, x)})});
    case Reciprocal: return to.apply(Div, {to.number(x, 1), x});
    case Remainder: return remainderOf(to, x, second);
    case Softplus: return softplus(to, x);
    case Softsign: return to.apply(Div, {x, to.apply(Add, to.apply(Abs, {x}), 1)});
    case Swish:
      return to.apply(Mul, {x, to.apply(Sigmoid, {to.apply(Mul, x, work.coefficients.alpha)})});
    case Tan: return to.apply(Div, {to.apply(Sin, {x}), to.apply(Cos, {x})});
    default: return std::nullopt;
  }
}

Legalized spellOut(Lowering& to, const Clip& clip) {
  const auto [low, high] = intervalOf(clip);
  Port x = clip.x;
  if (low != -HUGE_VAL) x = to.apply(Maximum, {x, to.scalar(clip.low, to.typeOf(x))});
  return high == HUGE_VAL ? x : to.apply(Minimum, {x, to.scalar(clip.high, to.typeOf(x))});
}

Legalized spellOut(Lowering& to, const Quantize& quantize) {
  const Port x = quantize.x;
  const auto [scales, zeros, axis] = to.known(quantizationOf(to.graph, quantize));
  if (quantize.reverses) {
    Port steps = to.cast(x, DType::Float32);
    if (zeros != Dims(zeros.size(), 0)) steps = to.apply(Sub, {steps, spread(to, x, zeros, axis)});
    return to.apply(Mul, {steps, spread(to, x, scales, axis)});
  }
  const double lowest = quantize.to == DType::Int8 ? INT8_MIN : 0;
  const Port steps = to.apply(Round, {to.apply(Div, {x, spread(to, x, scales, axis)})});
  const Port shifted = to.apply(Add, {steps, spread(to, x, zeros, axis)});
  return to.cast(to.apply(Minimum, to.apply(Maximum, shifted, lowest), lowest + UINT8_MAX),
                 quantize.to);
}

Legalized spellOut(Lowering& to, const Reduce& reduce) {
  const auto over = [&](Reduction reduction, Port x) {
    return to.add(Reduce{x, reduction, reduce.axes, reduce.keepsDims});
  };
  if (reduce.before == Exp) {
    // Less the largest element, no power overflows.
    const Port top = to.reduced(Reduction::Max, reduce.x, to.axesOf(reduce.x, reduce.axes));
    const Port sum = over(Reduction::Sum, to.apply(Exp, {to.apply(Sub, {reduce.x, top})}));
    return to.apply(Add, {to.apply(Log, {sum}), over(Reduction::Max, reduce.x)});
  }
  if (!reduce.before && !reduce.after) return std::nullopt;
  const Port total =
      over(reduce.reduction, reduce.before ? to.apply(*reduce.before, {reduce.x}) : reduce.x);
  return reduce.after ? to.apply(*reduce.after, {total}) : total;
}

Legalized spellOut(Lowering& to, const ArgExtreme& extreme) {
  const int axis = to.axisOf(extreme.x, extreme.axis.value);
  ArgExtreme plain = extreme;
  if (std::exchange(plain.keepsDims, false)) return to.unsqueezed(to.add(plain), axis);
  if (!std::exchange(plain.takesLast, false)) return std::nullopt;
  const Port end = to.apply(Sub, to.sizeOf(extreme.x, axis), 1);
  const Value back = Value::of(-1, DType::Int32);
  plain.x = to.add(Gather{extreme.x, to.add(Range{{end}, back, back}), {axis}});
  const Port place = to.add(plain);
  return to.apply(Sub, {to.cast(end, extreme.to), place});
}

Legalized spellOut(Lowering& to, const Softmax& softmax) {
  const Shape shape = to.shapeOf(softmax.x);
  const int axis = to.axisOf(softmax.x, softmax.axis.value);
  if (axis == shape.rank() - 1) return std::nullopt;
  const auto alongLast = [&](Port x) {
    return to.add(Softmax{.x = x, .axis = {-1}, .gives = softmax.gives, .factor = softmax.factor});
  };
  if (softmax.spansRest && shapes::part(shape, axis + 1).elements() != 1) {
    const Shape rows =
        shapes::joined(shapes::part(shape, 0, axis), {shapes::part(shape, axis).elements()});
    return to.reshaped(alongLast(to.reshaped(softmax.x, rows)), shape);
  }
  Dims order = countingUp(0, shape.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return to.transposed(alongLast(to.transposed(softmax.x, order)), inverseOf(order));
}

Legalized spellOut(Lowering& to, const Norm& norm) {
  if (norm.training || to.rankOf(norm.x) <= norm.axis) fail("it is in training mode");
  const Port inverse = inverseDeviation(to, norm.variance, norm.epsilon);
  const Port factor = norm.scale ? to.apply(Mul, {*norm.scale, inverse}) : inverse;
  const Port offset = norm.offset ? *norm.offset : to.number(factor, 0);
  return scaledAndShifted(to, norm.x, norm.axis, factor,
                          to.apply(Sub, {offset, to.apply(Mul, {norm.mean, factor})}));
}

Legalized spellOut(Lowering& to, const GroupNorm& norm) {
  const Shape shape = to.shapeOf(norm.x);
  if (to.rankOf(norm.x) < 3 || !compatible(to.shapeOf(norm.scale), {shape[1]}))
    fail("its scale does not fit its channels");
  const Shape grouped =
      norm.groups ? shapes::joined({shape[0], *norm.groups, floorDivide(shape[1], *norm.groups)},
                                   shapes::part(shape, 2))
                  : shape;
  const Port y = standardized(to, to.reshaped(norm.x, grouped), 2, norm.epsilon);
  return scaledAndShifted(to, norm.groups ? to.reshaped(y, shape) : y, 1, norm.scale, norm.offset);
}

Legalized spellOut(Lowering& to, const LayerNorm& norm) {
  const Port rows =
      standardized(to, norm.x, to.axisOf(norm.x, norm.axis.value), norm.epsilon, norm.centering);
  const Port y = to.apply(Mul, {rows, norm.scale});
  return norm.offset ? to.apply(Add, {y, *norm.offset}) : y;
}

}  // namespace grapnel::conversion
