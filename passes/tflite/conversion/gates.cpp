#include "passes/tflite/conversion/gates.h"

#include <cmath>
#include <numbers>

#include "core/analysis/weights.h"
#include "core/onnx/ops/parameters.h"
#include "core/tflite/dialect.h"

namespace grapnel::tflite {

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

// The op that x · gate · number is; empty if there is none.
std::string_view opFor(const Graph& graph, Port x, const Node& gate, double number) {
  if (gate.is("HardSigmoid"))
    return gate.inputs == std::vector{x} && isAbout(number, 1) &&
                   isAbout(gate.attribute<float>("alpha"), 1.0 / 6) &&
                   gate.attribute<float>("beta") == 0.5F
               ? "HARD_SWISH"
               : "";
  if (gate.is("Clip"))
    return isAbout(number, 1.0 / 6) && onnx::realsOf(graph, gate, "min") == std::vector{0.0} &&
                   onnx::realsOf(graph, gate, "max") == std::vector{6.0} &&
                   besideNumber(graph, graph.producer(gate, 0), 3) == x
               ? "HARD_SWISH"
               : "";
  const std::optional<Port> erf = besideNumber(graph, gate, 1);
  if (!erf || !graph[erf->node].is("Erf") || !isAbout(number, 0.5)) return "";
  const Factors argument = factorsOf(graph, graph.producer(graph[erf->node], 0));
  return argument.tensors == std::vector{x} && isAbout(argument.number, 1 / std::numbers::sqrt2)
             ? "GELU"
             : "";
}

}  // namespace

Match<Edit> matchGate(const Context& context, const Node& last) {
  const Graph& graph = context.graph;
  if ((!last.is(Kind::Multiply) && !last.is(Kind::Divide)) || last.output().dtype != DType::Float32)
    return NotACandidate{};
  const Factors factors = factorsOf(graph, last);
  for (int side = 0; side < 2 && factors.tensors.size() == 2; ++side) {
    const Port x = factors.tensors[side];
    const std::string_view op =
        opFor(graph, x, graph[factors.tensors[1 - side].node], factors.number);
    if (!op.empty() && graph.typeOf(x).shape.rank() == last.output().shape.rank())
      return becoming(
          last, make(op, {x}),
          fmt::format("The arithmetic from {} to {} spells out a {}, which TFLite has as one op.",
                      graph.nameOf(x), last, op));
  }
  return NotACandidate{};
}

}  // namespace grapnel::tflite
