#include "passes/conversion/gates.h"

#include <cmath>
#include <numbers>

#include "core/analysis/weights.h"

namespace grapnel::conversion {

namespace {

// Exporters write such constants to four or five digits.
bool isAbout(double value, double wanted) { return std::abs(value - wanted) <= 2e-5 * wanted; }

std::optional<double> numberAt(const Graph& graph, Port tensor) {
  const ConstantPtr value = constantBehind(graph, tensor);
  if (!value || value->dtype != DType::Float32 || value->shape.elements() != 1) return std::nullopt;
  return value->dense().toDoubles()[0];
}

// A product, however it is bracketed.
struct Factors {
  std::vector<Port> tensors;
  double number = 1;
};

Factors factorsOf(const Graph& graph, const Node& last) {
  constexpr std::size_t kMostSeen = 8;
  Factors factors;
  std::vector<Port> open{{last.id, 0}};
  for (std::size_t next = 0; next < open.size(); ++next) {
    const Node& node = graph[open[next].node];
    const bool opens = node.inputCount() == 2 && open.size() < kMostSeen &&
                       (next == 0 || graph.uses(node.id).size() == 1);
    if (const std::optional<double> number = numberAt(graph, open[next])) {
      factors.number *= *number;
    } else if (opens && node.is(Kind::Multiply)) {
      open.insert(open.end(), node.inputs.begin(), node.inputs.end());
    } else if (const auto divisor = opens && node.is(Kind::Divide) ? numberAt(graph, node.inputs[1])
                                                                   : std::nullopt) {
      factors.number /= *divisor;
      open.push_back(node.inputs[0]);
    } else {
      factors.tensors.push_back(open[next]);
    }
  }
  return factors;
}

// The other operand of a sum with this number.
std::optional<Port> besideNumber(const Graph& graph, const Node& sum, double number) {
  for (int side = 0; side < 2 && sum.is(Kind::Add) && sum.inputCount() == 2; ++side)
    if (numberAt(graph, sum.inputs[side]) == number) return sum.inputs[1 - side];
  return std::nullopt;
}

// The function that x · gate · number is, if it is one.
std::optional<Pointwise> functionOf(const Graph& graph, Port x, const Node& gate, double number) {
  if (const auto line = as<meaning::Elementwise>(graph, gate);
      line && line->function == Pointwise::HardSigmoid) {
    const bool fits = line->operands[0] == x && isAbout(number, 1) &&
                      isAbout(line->coefficients.alpha, 1.0 / 6) && line->coefficients.beta == 0.5;
    return fits ? std::optional(Pointwise::HardSwish) : std::nullopt;
  }
  if (const auto clip = as<meaning::Clip>(graph, gate)) {
    const bool fits = isAbout(number, 1.0 / 6) && clip->low.number() == 0 &&
                      clip->high.number() == 6 &&
                      besideNumber(graph, graph.producer(gate, 0), 3) == x;
    return fits ? std::optional(Pointwise::HardSwish) : std::nullopt;
  }
  const std::optional<Port> erf = besideNumber(graph, gate, 1);
  if (!erf || graph[erf->node].op->function != Pointwise::Erf || !isAbout(number, 0.5))
    return std::nullopt;
  const Factors argument = factorsOf(graph, graph.producer(graph[erf->node], 0));
  const bool fits =
      argument.tensors == std::vector{x} && isAbout(argument.number, 1 / std::numbers::sqrt2);
  return fits ? std::optional(Pointwise::Gelu) : std::nullopt;
}

}  // namespace

Match<meaning::Elementwise> findGate(const Graph& graph, const Node& last) {
  if ((!last.is(Kind::Multiply) && !last.is(Kind::Divide)) || last.output().dtype != DType::Float32)
    return NotACandidate{};
  const Factors factors = factorsOf(graph, last);
  for (int side = 0; side < 2 && factors.tensors.size() == 2; ++side) {
    const Port x = factors.tensors[side];
    const auto function =
        functionOf(graph, x, graph[factors.tensors[1 - side].node], factors.number);
    if (function && graph.typeOf(x).shape.rank() == last.output().shape.rank())
      return meaning::Elementwise{*function, {x}};
  }
  return NotACandidate{};
}

}  // namespace grapnel::conversion
