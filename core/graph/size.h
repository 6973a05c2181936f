// Sizes, and the integers that a model computes from them.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include "kernels/tensor.h"

namespace grapnel {

// A known number, kUnknown, or an open size. An open size is a symbol, such as `batch`, which
// stands for any number from 0 up, or an expression of symbols, such as `past − 1`, which may be
// negative. Two open sizes that compare equal are the same number in every run.
using Dim = std::int64_t;
constexpr Dim kUnknown = std::numeric_limits<Dim>::min();
constexpr Dim kLowestKnown = kUnknown / 2;

constexpr bool isKnown(Dim dim) { return dim >= kLowestKnown; }
constexpr Dim numberOrUnknown(Dim dim) { return isKnown(dim) ? dim : kUnknown; }
bool allKnown(const Dims& dims);

// A symbol without a name, for each number below 2⁶⁰.
constexpr Dim unnamedDim(std::int64_t number) { return kUnknown + 1 + number; }
// A symbol that is shown by this name. Those of one name and one `instance` are equal.
Dim namedDim(const std::string& name, int instance = 0);

// Arithmetic gives kUnknown for an unknown operand, an overflow, or an expression that grows too
// long. A quotient holds wherever the divisor is not 0.
Dim add(Dim a, Dim b);
Dim subtract(Dim a, Dim b);
Dim multiply(Dim a, Dim b);
Dim floorDivide(Dim a, Dim b);
Dim ceilDivide(Dim a, Dim b);
Dim floorModulo(Dim a, Dim b);
Dim larger(Dim a, Dim b);
Dim smaller(Dim a, Dim b);
Dim product(const Dims& dims);
// The size of a result whose operands have these sizes, either of which may be 1.
Dim broadcastDim(Dim a, Dim b);

// Whether a ≤ b is proven, whatever the symbols stand for.
bool isAtMost(Dim a, Dim b);

Dims symbolsIn(Dim dim);
// A symbol or a broadcast, as opposed to the result of arithmetic.
bool isPlainSize(Dim dim);
Dim substitute(Dim dim, const std::function<Dim(Dim symbol)>& valueOf);

// The name of a symbol, or the one that all parts of a broadcast share; empty for any other size.
std::string nameOfDim(Dim dim);
// "64", "batch·2" or "(H + 1) / 2"; "?" for what rests on a symbol without a name.
std::string spellDim(Dim dim);
// The same, in brackets where it could not stand in a product without them.
std::string spellFactor(Dim dim);

}  // namespace grapnel
