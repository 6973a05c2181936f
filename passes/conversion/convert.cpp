#include "passes/conversion/convert.h"

#include "core/analysis/pattern.h"
#include "passes/conversion/lowering.h"
#include "passes/driver/edit.h"

namespace grapnel::conversion {

namespace {

constexpr pattern::Variable kX{0};
// Exporters write such constants to four or five digits.
constexpr double kRounding = 2e-5;

// The GELU or the hard swish that is spelled out up to this node.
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

Match<Edit> matchOp(const Context& context, const Builder& builder, const Node& node) {
  if (builder.owns(node) || node.is(Kind::Absent) || node.is(Kind::Input) ||
      node.is(Kind::Result) || node.constant())
    return NotACandidate{};
  try {
    const auto lowering = std::make_shared<Lowering>(context, builder, node);
    const std::vector<Port> results = lowering->lower(node);
    return Edit{fmt::format("In {}, this {} is {}.", builder.name(), node.op->name,
                            lowering->describe(results)),
                [lowering, results](Draft& draft) { lowering->replace(draft, kLower, results); }};
  } catch (const Error& error) {
    return decline("{} ({}) stays: {}", node, node.op->name, error.what());
  }
}

// PyTorch writes a group norm as an instance norm of the groups, between two reshapes.
std::optional<meaning::GroupNorm> findGroupNorm(Lowering& to) {
  const Graph& graph = to.graph;
  const Node& inner = graph.producer(to.node, 0);
  auto norm = to.node.is(Kind::Reshape) ? as<meaning::GroupNorm>(graph, inner) : std::nullopt;
  if (!norm || norm->groups || !graph.producer(inner, 0).is(Kind::Reshape)) return std::nullopt;
  const Port x = graph.producer(inner, 0).inputs.at(0);
  const Shape shape = to.shapeOf(x);
  const Shape grouped = to.shapeOf(norm->x);
  const Dim groups = grouped[1];
  if (to.typeOf(x) != DType::Float32 || shape.rank() < 3 || groups < 1 || shape[1] < 1 ||
      shape[1] % groups != 0 || grouped[0] != shape[0] ||
      !provablyEqual(shape, to.node.output().shape))
    return std::nullopt;
  Dims groupOfChannel = countingUp(0, shape[1]);
  for (Dim& channel : groupOfChannel) channel /= shape[1] / groups;
  return meaning::GroupNorm{x, to.gathered(norm->scale, 0, groupOfChannel),
                            to.gathered(norm->offset, 0, groupOfChannel), groups, norm->epsilon};
}

Edit raising(const std::shared_ptr<Lowering>& to, const Rule& rule, Port result, std::string why) {
  return {std::move(why),
          [to, &rule, result](Draft& draft) { to->replace(draft, rule, {result}); }};
}

// Where the other format has that activation as one op.
Match<Edit> matchGate(const Context& context, const Builder& builder, const Node& last) {
  Match<meaning::Elementwise> gate = findGate(context.graph, last);
  if (!gate) return gate.declined() ? Match<Edit>(*gate.declined()) : NotACandidate{};
  const auto to = std::make_shared<Lowering>(context, builder, last);
  const std::optional<Port> result = to->tryToAdd(*gate);
  if (!result) return NotACandidate{};
  return raising(
      to, kGate, *result,
      fmt::format("The arithmetic from {} to {} spells out a {}, which {} has as one op.",
                  context.graph.nameOf(gate->operands[0]), last, to->describe({*result}),
                  builder.name()));
}

Match<Edit> matchGroupNorm(const Context& context, const Builder& builder, const Node& last) {
  if (context.graph.producer(last, 0).op->category != Category::Normalization)
    return NotACandidate{};
  try {
    const auto to = std::make_shared<Lowering>(context, builder, last);
    const std::optional<meaning::GroupNorm> norm = findGroupNorm(*to);
    if (!norm) return NotACandidate{};
    return raising(to, kGroupNorm, to->add(*norm),
                   fmt::format("The nodes from {} to {} spell out a group norm. Without their "
                               "reshapes, it works in any layout.",
                               context.graph.nameOf(norm->x), last));
  } catch (const Error& error) {
    return decline("The group norm that ends at {} stays as it is: {}", last, error.what());
  }
}

}  // namespace

void convert(Context& context, const Builder& builder) {
  if (context.function != 0) return;
  adoptBorders(context, builder);
  if (context.model.dialect != &builder.dialect()) return;
  Context converted = context.within(0);
  for (const auto& [rule, matcher] :
       {std::pair{&kGate, &matchGate}, {&kGroupNorm, &matchGroupNorm}, {&kLower, &matchOp}})
    carryOutEverywhere(converted, *rule, [&, match = matcher](const Context& at, const Node& node) {
      return match(at, builder, node);
    });
}

}  // namespace grapnel::conversion
