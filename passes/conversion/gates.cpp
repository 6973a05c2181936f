#include "core/analysis/pattern.h"
#include "passes/conversion/convert.h"

namespace grapnel::conversion {

namespace {

constexpr pattern::Variable kX{0};
// Exporters write such constants to four or five digits.
constexpr double kRounding = 2e-5;

}  // namespace

Match<meaning::Elementwise> findGate(const Graph& graph, const Node& last) {
  static const std::pair<Pointwise, pattern::Formula> kGates[] = {
      {Pointwise::Gelu, {"GELU", kX * 0.5 * (1 + erf(kX / pattern::sqrt2())), kRounding}},
      {Pointwise::HardSwish, {"a hard swish", kX * clip(kX + 3, 0, 6) / 6, kRounding}},
      {Pointwise::HardSwish,
       {"a hard swish", kX * hardSigmoid(kX, {1.0 / 6, "1/6"}, 0.5), kRounding}}};
  const bool isProduct = last.op->function == Pointwise::Mul || last.op->function == Pointwise::Div;
  if (!isProduct || last.output().dtype != DType::Float32) return NotACandidate{};
  const auto keepsRank = [&](const pattern::Bindings& found) {
    return graph.typeOf(found[kX]).shape.rank() == last.output().shape.rank();
  };
  Match<meaning::Elementwise> answer = NotACandidate{};
  for (const auto& [function, formula] : kGates) {
    const auto [found, nearMiss] = formula.match(graph, last, keepsRank);
    if (found) return meaning::Elementwise{function, {(*found)[kX]}};
    if (!nearMiss.empty()) answer = Declined{nearMiss};
  }
  return answer;
}

}  // namespace grapnel::conversion
