#include "passes/tflite/conversion/division.h"

#include "passes/tflite/conversion/magnitudes.h"

namespace grapnel::tflite {

namespace {

// What is left by a division that rounds toward zero, so it has the sign of x.
Port remainderOf(Lowering& to, Port x, Port divisor) {
  const Port rest = to.op("FLOOR_MOD", {to.op("ABS", {x}), to.op("ABS", {divisor})});
  return to.op("MUL", {rest, to.op("SIGN", {x})});
}

// Each quotient of floats gives 20 more bits of the result. The first is made a little too small,
// so that no product overflows, and the last is exact since the division leaves no remainder.
Port longDivision(Lowering& to, Port x, Port divisor) {
  constexpr int kRounds = 4;
  constexpr double kShrunk = 1 - 0x1p-20;
  const Port real = to.cast(divisor, DType::Float32);
  Port rest = to.op("SUB", {x, remainderOf(to, x, divisor)});
  Port quotient;
  for (int round = 0; round < kRounds; ++round) {
    Port guess = to.op("DIV", {to.cast(rest, DType::Float32), real});
    if (round == 0)
      guess = to.op("MUL", {guess, to.constant(Tensor::filled(DType::Float32, {}, kShrunk))});
    if (round == kRounds - 1) guess = to.op("ROUND", {guess});
    const Port part = to.cast(guess, DType::Int64);
    quotient = round == 0 ? part : to.op("ADD", {quotient, part});
    rest = to.op("SUB", {rest, to.op("MUL", {part, divisor})});
  }
  return quotient;
}

}  // namespace

// LiteRT divides no int64, but most sizes fit in less.
Port divide(Lowering& to) {
  const Port x = to.input(0);
  const Port divisor = to.input(1);
  if (to.typeOf(x) != DType::Int64) return to.op("DIV", {x, divisor});
  if (std::max(largestMagnitude(to.graph, x), largestMagnitude(to.graph, divisor)) > INT32_MAX)
    return longDivision(to, x, divisor);
  return to.cast(to.op("DIV", {to.cast(x, DType::Int32), to.cast(divisor, DType::Int32)}),
                 DType::Int64);
}

Port modulo(Lowering& to) {
  if (to.node.integer("fmod") == 0 || to.typeOf(to.input(0)) == DType::UInt8)
    return to.op("FLOOR_MOD", to.node.inputs);
  // The magnitude of −128 is no int8.
  const DType dtype = to.typeOf(to.input(0));
  const DType wide = dtype == DType::Int8 ? DType::Int32 : dtype;
  return to.cast(remainderOf(to, to.cast(to.input(0), wide), to.cast(to.input(1), wide)), dtype);
}

}  // namespace grapnel::tflite
