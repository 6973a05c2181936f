#include "passes/conversion/convert.h"

#include "core/analysis/composites/recognizers.h"
#include "passes/conversion/lowering.h"
#include "passes/driver/edit.h"

namespace grapnel::conversion {

namespace {

Match<Edit> matchOp(const Context& context, const Builder& builder, const Node& node) {
  if (builder.owns(node) || node.is(Kind::Absent) || node.is(Kind::Input) ||
      node.is(Kind::Result) || node.constant())
    return NotACandidate{};
  try {
    const auto lowering = std::make_shared<Lowering>(context, builder, node);
    const std::vector<Port> results = lowering->lower(node);
    if (results.empty()) fail("it gives no tensor");
    return Edit{fmt::format("In {}, this {} is {}.", builder.name(), node.op->name,
                            lowering->describe(results)),
                [lowering, results](Draft& draft) { lowering->replace(draft, kLower, results); }};
  } catch (const Error& error) {
    return decline("{} ({}) stays: {}", node, node.op->name, error.what());
  }
}

// Where the other format has that activation as one op.
Match<Edit> matchGate(const Context& context, const Builder& builder, const Node& last) {
  const auto [found, nearMiss] = composite::activationAt(context.graph, last);
  if (nearMiss) return Declined{nearMiss.why, nearMiss.at};
  if (!found || last.output().dtype != DType::Float32) return NotACandidate{};
  const auto& gate = std::get<composite::Activation>(found->work);
  const auto to = std::make_shared<Lowering>(context, builder, last);
  const std::optional<Port> result =
      gate.slope ? std::nullopt
                 : to->tryToAdd(meaning::Elementwise{gate.function, {gate.x}, {gate.factor}});
  if (!result) return NotACandidate{};
  return Edit{
      fmt::format("The arithmetic from {} to {} spells out a {}, which {} has as one op.",
                  context.graph.nameOf(gate.x), last, to->describe({*result}), builder.name()),
      [to, result](Draft& draft) { to->replace(draft, kGate, {*result}); }};
}

// PyTorch writes a group norm as an instance norm of the groups, between two reshapes.
void raiseGroupNorm(Context& context, const Builder& builder, const Node& op) {
  if (op.op->category != Category::Normalization) return;
  const auto found = recognize(context.graph, op, Transposes::StayOutside).found;
  const auto* norm = found ? found->get<composite::Normalization>() : nullptr;
  if (!found || !norm || norm->x == op.inputs[0] || norm->groups == 0 ||
      op.output().dtype != DType::Float32)
    return;
  const Node& last = context.graph[found->last];
  const auto match = [&]() -> Match<Edit> {
    try {
      const auto to = std::make_shared<Lowering>(context, builder, last);
      return Edit{fmt::format("The nodes from {} to {} spell out a group norm. Without their "
                              "reshapes, it works in any layout.",
                              context.graph.nameOf(norm->x), last),
                  [to, result = compose(*to, *norm)](Draft& draft) {
                    to->replace(draft, kGroupNorm, {result});
                  }};
    } catch (const Error& error) {
      return decline("The group norm that ends at {} stays as it is: {}", last, error.what());
    }
  };
  carryOut(context, kGroupNorm, last, match());
}

}  // namespace

void convert(Context& context, const Builder& builder) {
  if (context.function != 0) return;
  adoptBorders(context, builder);
  if (context.model.dialect != &builder.dialect()) return;
  Context converted = context.within(0);
  carryOutEverywhere(converted, kGate, [&](const Context& at, const Node& node) {
    return matchGate(at, builder, node);
  });
  converted.visit(kGroupNorm, topologicalIds(converted.graph),
                  [&](const Node& node) { raiseGroupNorm(converted, builder, node); });
  carryOutEverywhere(converted, kLower, [&](const Context& at, const Node& node) {
    return matchOp(at, builder, node);
  });
}

}  // namespace grapnel::conversion
