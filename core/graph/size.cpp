// An expression is a polynomial with integer coefficients. Its variables, the atoms, are symbols
// and what no polynomial can say: a quotient by a number, the larger or smaller of two sizes, or
// their broadcast. Each expression is stored once, and a `Dim` is its place in that table. So two
// ways to the same polynomial give the same `Dim`:
//
//   (H + 2 − 3) / 2 + 1   and   (H − 1) / 2 + 1   are both   (H + 1) / 2
#include "core/graph/size.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>
#include <set>

#include "core/graph/transformed.h"

namespace grapnel {
namespace {

constexpr Dim kFirstStored = unnamedDim(Dim{1} << 60);
// Past these limits a size is just unknown, so each operation takes bounded time and memory.
constexpr int kMostAtoms = 24;
constexpr Dim kLargestCoefficient = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kMostExpressions = 1 << 20;

struct ByDegree {
  bool operator()(const Dims& a, const Dims& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

// The coefficient of each product of atoms, which are sorted. The empty product is the constant.
using Polynomial = std::map<Dims, Dim, ByDegree>;

struct Formula {
  enum Form : std::uint8_t { Name, Sum, Quotient, Larger, Smaller, Broadcast } form;
  // For a name, its instance.
  Dims operands;
  Polynomial terms;
  std::string name;

  auto operator<=>(const Formula&) const = default;
};

// Either is kUnknown where there is none.
struct Bounds {
  Dim lowest = 0;
  Dim highest = kUnknown;
};

struct Expression {
  const Formula* formula = nullptr;
  Bounds bounds;
  // How many it takes to write it out.
  int atoms = 1;
};

// All threads share it. An expression never changes or moves, so it is read without the lock.
struct ExpressionTable {
  std::mutex mutex;
  std::map<Formula, Dim> dims;
  std::deque<Expression> expressions;
};

ExpressionTable& expressionTable() {
  static ExpressionTable table;
  return table;
}

// Its formula is null for a symbol without a name.
const Expression& expressionOf(Dim dim) {
  static const Expression kSymbol;
  if (dim < kFirstStored || isKnown(dim)) return kSymbol;
  ExpressionTable& table = expressionTable();
  const std::scoped_lock lock(table.mutex);
  const auto place = static_cast<std::size_t>(dim - kFirstStored);
  return place < table.expressions.size() ? table.expressions[place] : kSymbol;
}

const Formula* formulaOf(Dim dim, Formula::Form form) {
  const Formula* formula = expressionOf(dim).formula;
  return formula && formula->form == form ? formula : nullptr;
}

Bounds boundsOf(Dim dim) { return isKnown(dim) ? Bounds{dim, dim} : expressionOf(dim).bounds; }

int atomsIn(const Dims& dims) {
  int atoms = 0;
  for (const Dim dim : dims) atoms += isKnown(dim) ? 0 : expressionOf(dim).atoms;
  return atoms;
}

Dim stored(Formula formula, Bounds bounds) {
  if (isKnown(bounds.lowest) && bounds.lowest == bounds.highest) return bounds.lowest;
  int atoms = formula.form == Formula::Sum ? 0 : 1 + atomsIn(formula.operands);
  for (const Dims& factors : formula.terms | std::views::keys) atoms += atomsIn(factors);
  if (atoms > kMostAtoms) return kUnknown;
  ExpressionTable& table = expressionTable();
  const std::scoped_lock lock(table.mutex);
  if (table.dims.size() >= kMostExpressions && formula.form != Formula::Name &&
      !table.dims.contains(formula))
    return kUnknown;
  const auto [entry, isNew] =
      table.dims.try_emplace(std::move(formula), kFirstStored + std::ssize(table.expressions));
  if (isNew) table.expressions.push_back({&entry->first, bounds, atoms});
  return entry->second;
}

Polynomial termsOf(Dim dim) {
  if (isKnown(dim)) return dim == 0 ? Polynomial() : Polynomial{{Dims(), dim}};
  const Formula* sum = formulaOf(dim, Formula::Sum);
  return sum ? sum->terms : Polynomial{{Dims{dim}, 1}};
}

// sum + scale · factors · terms. A coefficient that overflows is kUnknown.
Polynomial plus(Polynomial sum, const Polynomial& terms, Dim scale, const Dims& factors = {}) {
  for (const auto& [own, coefficient] : terms) {
    Dims all;
    std::ranges::merge(own, factors, std::back_inserter(all));
    Dim& total = sum[all];
    total = add(total, multiply(coefficient, scale));
    if (total == 0) sum.erase(all);
  }
  return sum;
}

// Null unless the term is one quotient, times a number.
const Formula* loneQuotient(const Dims& factors) {
  return factors.size() == 1 ? formulaOf(factors[0], Formula::Quotient) : nullptr;
}

Dim lowestOfTerm(const Dims& factors, Dim coefficient) {
  Dim lowest = coefficient;
  for (const Dim factor : factors) {
    const Bounds bounds = boundsOf(factor);
    if (!isKnown(coefficient) || (factors.size() > 1 && bounds.lowest < 0)) return kUnknown;
    lowest = multiply(lowest, coefficient > 0 ? bounds.lowest : bounds.highest);
  }
  return lowest;
}

// Term by term, H − H / 2 has no lower bound. But twice that is H + (0 or 1), which has one.
Dim lowestOf(Polynomial sum) {
  Dim lowest = 0;
  for (const auto& [factors, times] : sum) lowest = add(lowest, lowestOfTerm(factors, times));
  const auto term = std::ranges::find_if(sum, loneQuotient, &Polynomial::value_type::first);
  if (term == sum.end() || !isKnown(term->second)) return lowest;
  const Dims& operands = loneQuotient(term->first)->operands;
  const Dim times = term->second;
  sum.erase(term);
  const Dim scaled = lowestOf(plus(plus({}, sum, operands[1]), termsOf(operands[0]), times));
  const Dim mostLost = multiply(std::max<Dim>(times, 0), operands[1] - 1);
  return std::max(lowest, ceilDivide(subtract(scaled, mostLost), operands[1]));
}

bool isCoefficient(Dim dim) { return dim >= -kLargestCoefficient && dim <= kLargestCoefficient; }

Dim dimOf(Polynomial sum) {
  if (sum.empty()) return 0;
  const auto& [factors, coefficient] = *sum.rbegin();
  if (factors.empty()) return coefficient;
  if (sum.size() == 1 && factors.size() == 1 && coefficient == 1) return factors[0];
  if (sum.size() > kMostAtoms || !std::ranges::all_of(sum | std::views::values, isCoefficient))
    return kUnknown;
  const Bounds bounds{lowestOf(sum), subtract(0, lowestOf(plus({}, sum, -1)))};
  return stored({.form = Formula::Sum, .terms = std::move(sum)}, bounds);
}

// The greatest common divisor of `number` and the coefficients of all terms but the constant.
Dim commonFactor(const Polynomial& sum, Dim number) {
  for (const auto& [factors, coefficient] : sum)
    if (!factors.empty()) number = std::gcd(number, coefficient);
  return number;
}

// Of a sum whose coefficients are all smaller than the divisor.
Dim fractionOf(Polynomial sum, Dim divisor) {
  if (sum.empty() || sum.rbegin()->first.empty()) return 0;
  const Dim common = commonFactor(sum, divisor);
  divisor /= common;
  for (Dim& coefficient : sum | std::views::values) coefficient = floorDivide(coefficient, common);
  sum = plus({}, sum, 1);
  // (−H) / 2 is −((H + 1) / 2).
  if (sum.rbegin()->second < 0)
    return subtract(0, floorDivide(dimOf(plus(termsOf(divisor - 1), sum, -1)), divisor));
  // (H / 2 + 1) / 3 is (H + 2) / 6.
  for (const auto& [factors, coefficient] : sum) {
    const Formula* inner = coefficient == 1 ? loneQuotient(factors) : nullptr;
    if (!inner) continue;
    const Polynomial rest = plus(sum, termsOf(factors[0]), -1);
    return floorDivide(dimOf(plus(termsOf(inner->operands[0]), rest, inner->operands[1])),
                       multiply(divisor, inner->operands[1]));
  }
  const Dim dividend = dimOf(sum);
  if (dividend == kUnknown) return kUnknown;
  const auto [lowest, highest] = boundsOf(dividend);
  return stored({Formula::Quotient, {dividend, divisor}},
                {floorDivide(lowest, divisor), floorDivide(highest, divisor)});
}

// (4·H + W + 3) / 2 is 2·H + 1 + (W + 1) / 2.
Dim dividedByNumber(const Polynomial& sum, Dim divisor) {
  Polynomial whole;
  for (const auto& [factors, coefficient] : sum) {
    const Dim times = factors.empty() ? floorDivide(coefficient, divisor) : coefficient / divisor;
    if (times != 0) whole[factors] = times;
  }
  return add(dimOf(whole), fractionOf(plus(sum, whole, -divisor), divisor));
}

// Long division, which must leave no remainder once the divisor's common factor is set aside.
Dim dividedByOpenSize(Polynomial rest, Polynomial divisor) {
  const Dim common = commonFactor(divisor, divisor.contains({}) ? divisor.at({}) : 0);
  for (Dim& coefficient : divisor | std::views::values) coefficient /= common;
  const auto& [leading, lead] = *divisor.rbegin();
  Polynomial quotient;
  while (!rest.empty()) {
    const auto [factors, coefficient] = *rest.rbegin();
    if (quotient.size() > kMostAtoms || !isKnown(coefficient) || coefficient % lead != 0 ||
        !std::ranges::includes(factors, leading))
      return kUnknown;
    Dims others;
    std::ranges::set_difference(factors, leading, std::back_inserter(others));
    quotient[others] = coefficient / lead;
    rest = plus(std::move(rest), divisor, -(coefficient / lead), others);
  }
  return floorDivide(dimOf(quotient), common);
}

Dim extremeOf(Formula::Form form, Dim a, Dim b) {
  const bool isLarger = form == Formula::Larger;
  if (isAtMost(a, b)) return isLarger ? b : a;
  if (isAtMost(b, a)) return isLarger ? a : b;
  if (a == kUnknown || b == kUnknown) return kUnknown;
  const Bounds x = boundsOf(a);
  const Bounds y = boundsOf(b);
  const auto [low, high] = std::minmax(x.highest, y.highest);
  return stored({form, {std::min(a, b), std::max(a, b)}},
                isLarger ? Bounds{std::max(x.lowest, y.lowest), isKnown(low) ? high : kUnknown}
                         : Bounds{std::min(x.lowest, y.lowest), isKnown(low) ? low : high});
}

// Whether `part` is min(whole, n) for some n above 1. It is then 1 only where `whole` is.
bool isCapped(Dim part, Dim whole) {
  const Formula* least = formulaOf(part, Formula::Smaller);
  return least && least->operands[0] == whole && least->operands[1] > 1;
}

bool isNamed(Dim dim) {
  return std::ranges::all_of(symbolsIn(dim), [](Dim symbol) { return symbol >= kFirstStored; });
}

std::string spellTerm(const Dims& factors, Dim times) {
  if (factors.size() == 1 && times == 1 && loneQuotient(factors)) return spellDim(factors[0]);
  std::vector<std::string> words = transformed(factors, spellFactor);
  if (std::ranges::count(words, "?") > 0) return "?";
  std::ranges::sort(words);
  if (times != 1 || words.empty()) words.push_back(std::to_string(times));
  return fmt::format("{}", fmt::join(words, "·"));
}

// In an order that does not depend on which expressions were stored first.
std::string spellSum(const Polynomial& sum) {
  std::multiset<std::tuple<bool, bool, std::string>> terms;
  for (const auto& [factors, coefficient] : sum)
    terms.emplace(coefficient < 0, factors.empty(), spellTerm(factors, std::abs(coefficient)));
  std::string text;
  for (const auto& [isNegative, isConstant, term] : terms) {
    if (term == "?") return term;
    if (text.empty() && isNegative) text = "0";
    if (!text.empty()) text += isNegative ? " − " : " + ";
    text += term;
  }
  return text;
}

}  // namespace

bool allKnown(const Dims& dims) { return std::ranges::all_of(dims, isKnown); }

Dim namedDim(const std::string& name, int instance) {
  return stored({.form = Formula::Name, .operands = {instance}, .name = name}, {});
}

Dim add(Dim a, Dim b) {
  if (a == 0 || b == 0) return a + b;
  if (a == kUnknown || b == kUnknown) return kUnknown;
  if (!isKnown(a) || !isKnown(b)) return dimOf(plus(termsOf(a), termsOf(b), 1));
  Dim sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? kUnknown : numberOrUnknown(sum);
}

Dim subtract(Dim a, Dim b) { return add(a, multiply(b, -1)); }

Dim multiply(Dim a, Dim b) {
  if (a == 0 || b == 0 || a == 1 || b == 1) return a * b;
  if (a == kUnknown || b == kUnknown) return kUnknown;
  if (Dim result = 0; isKnown(a) && isKnown(b))
    return __builtin_mul_overflow(a, b, &result) ? kUnknown : numberOrUnknown(result);
  const Polynomial terms = termsOf(a);
  Polynomial sum;
  for (const auto& [factors, times] : termsOf(b)) sum = plus(std::move(sum), terms, times, factors);
  return dimOf(std::move(sum));
}

Dim floorDivide(Dim a, Dim b) {
  if (b == 1) return a;
  if (a == kUnknown || b == kUnknown || b == 0) return kUnknown;
  if (!isKnown(b)) return dividedByOpenSize(termsOf(a), termsOf(b));
  if (isKnown(a)) return numberOrUnknown(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
  if (!isCoefficient(b)) return kUnknown;
  return dividedByNumber(plus({}, termsOf(a), b < 0 ? -1 : 1), std::abs(b));
}

Dim ceilDivide(Dim a, Dim b) { return b == 1 ? a : subtract(0, floorDivide(subtract(0, a), b)); }

Dim floorModulo(Dim a, Dim b) {
  return b == 0 ? kUnknown : subtract(a, multiply(floorDivide(a, b), b));
}

Dim larger(Dim a, Dim b) { return extremeOf(Formula::Larger, a, b); }

Dim smaller(Dim a, Dim b) { return extremeOf(Formula::Smaller, a, b); }

Dim product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim{1}, multiply);
}

Dim broadcastDim(Dim a, Dim b) {
  if (a == 1 || a == b) return b;
  if (b == 1) return a;
  if (isKnown(a) || isKnown(b)) return isKnown(a) && isKnown(b) ? kUnknown : std::max(a, b);
  if (isAtMost(2, a) || isCapped(b, a)) return a;
  if (isAtMost(2, b) || isCapped(a, b)) return b;
  if (a == kUnknown || b == kUnknown || !isNamed(a) || !isNamed(b)) return kUnknown;
  // The result is neither of them, but it is the same wherever the same sizes meet.
  std::set<Dim> parts;
  for (const Dim size : {a, b}) {
    const Formula* earlier = formulaOf(size, Formula::Broadcast);
    for (const Dim part : earlier ? earlier->operands : Dims{size}) parts.insert(part);
  }
  return stored({Formula::Broadcast, Dims(parts.begin(), parts.end())}, {});
}

bool isAtMost(Dim a, Dim b) {
  if (a == kUnknown || b == kUnknown) return false;
  if (isKnown(b)) return isKnown(boundsOf(a).highest) && boundsOf(a).highest <= b;
  if (isKnown(a)) return a <= boundsOf(b).lowest;
  return lowestOf(plus(termsOf(b), termsOf(a), -1)) >= 0;
}

Dims symbolsIn(Dim dim) {
  Dims symbols;
  substitute(dim, [&](Dim symbol) {
    symbols.push_back(symbol);
    return kUnknown;
  });
  return symbols;
}

bool isPlainSize(Dim dim) {
  return symbolsIn(dim) == Dims{dim} || formulaOf(dim, Formula::Broadcast);
}

Dim substitute(Dim dim, const std::function<Dim(Dim symbol)>& valueOf) {
  if (isKnown(dim) || dim == kUnknown) return dim;
  const Formula* formula = expressionOf(dim).formula;
  if (!formula || formula->form == Formula::Name) return valueOf(dim);
  const auto valuesOf = [&](const Dims& dims) {
    return transformed(dims, [&](Dim each) { return substitute(each, valueOf); });
  };
  const Dims values = valuesOf(formula->operands);
  if (formula->form == Formula::Broadcast)
    return std::accumulate(values.begin(), values.end(), Dim{1}, broadcastDim);
  if (formula->form == Formula::Quotient) return floorDivide(values[0], values[1]);
  if (formula->form != Formula::Sum) return extremeOf(formula->form, values[0], values[1]);
  Dim sum = 0;
  for (const auto& [factors, times] : formula->terms)
    sum = add(sum, multiply(times, product(valuesOf(factors))));
  return sum;
}

std::string nameOfDim(Dim dim) {
  const Formula* symbol = formulaOf(dim, Formula::Name);
  if (symbol) return symbol->name;
  const Formula* both = formulaOf(dim, Formula::Broadcast);
  return both && spellDim(dim) != "?" ? nameOfDim(both->operands[0]) : "";
}

std::string spellDim(Dim dim) {
  if (isKnown(dim)) return std::to_string(dim);
  const Formula* formula = expressionOf(dim).formula;
  if (!formula) return "?";
  if (formula->form == Formula::Name) return formula->name;
  if (formula->form == Formula::Sum) return spellSum(formula->terms);
  std::vector<std::string> words = transformed(formula->operands, spellDim);
  if (std::ranges::count(words, "?") > 0) return "?";
  if (formula->form == Formula::Quotient)
    return fmt::format("{} / {}", spellFactor(formula->operands[0]), words[1]);
  if (formula->form == Formula::Broadcast)
    return std::ranges::count(words, words[0]) == std::ssize(words) ? words[0] : "?";
  if (!isKnown(formula->operands[1])) std::ranges::sort(words);
  return fmt::format("{}({})", formula->form == Formula::Larger ? "max" : "min",
                     fmt::join(words, ", "));
}

std::string spellFactor(Dim dim) {
  const std::string text = spellDim(dim);
  const bool isCall = formulaOf(dim, Formula::Larger) || formulaOf(dim, Formula::Smaller);
  return isCall || text.find(' ') == std::string::npos ? text : "(" + text + ")";
}

}  // namespace grapnel
