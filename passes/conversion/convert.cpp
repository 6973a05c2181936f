#include "passes/conversion/convert.h"

#include "core/analysis/pattern.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "core/runtime/executor.h"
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

Match<Node> counterpartOf(const Builder& builder, const Graph& graph, const Node& node) {
  if (!node.is(Kind::Input) && !node.is(Kind::Result) && !node.constant()) return NotACandidate{};
  const TensorType& type = node.output();
  if (!isNumeric(type.dtype))
    return decline("{} holds {} values, which the conversion does not take", node, type.dtype);
  if (node.constant()) return builder.dialect().constant(node.value());
  if (node.is(Kind::Result)) return builder.result(node);
  if (!type.shape.hasRank())
    return decline("The rank of {} is not known; --input-shape would settle it", node);
  return builder.input(graph, node);
}

void adoptBorders(Context& context, const Builder& builder) {
  const Node& first = *context.graph.nodes().at(0);
  if (!context.permits(kAdopt, first)) return;
  Draft draft(context, first);
  std::size_t weights = 0;
  for (const Node* node : context.graph.nodes()) {
    Match<Node> own = counterpartOf(builder, context.graph, *node);
    if (own.declined()) context.skip(kAdopt, *node, *own.declined());
    if (!own) continue;
    weights += node->constant() ? 1 : 0;
    Node& adopted = draft.edit(node->id);
    adopted.op = own->op;
    adopted.attributes = own->attributes;
    adopted.source = nullptr;
  }
  draft.convertTo(builder.dialect());
  draft.commit(kAdopt,
               fmt::format("The model becomes one of {}'s. Its inputs, its outputs and its "
                           "{} keep their names and layouts.",
                           builder.name(), counted(weights, "constant")),
               Unread::Stays);
}

// Many kernels take no empty tensor, and its result needs none of them.
std::optional<Tensor> resultWithoutData(const Lowering& to) {
  const auto isEmpty = [](const TensorType& type) {
    return type.shape.isComplete() && type.shape.elements() == 0;
  };
  const auto empty = [](const TensorType& type) { return Tensor(type.dtype, type.shape.dims()); };
  if (to.node.outputs.size() != 1) return std::nullopt;
  if (isEmpty(to.node.output())) return empty(to.node.output());
  if (!isEmpty(to.graph.inputType(to.node, 0))) return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Port input : to.node.inputs) {
    if (const ConstantPtr value = constantBehind(to.graph, input)) {
      inputs.push_back(value->dense());
    } else if (isEmpty(to.graph.typeOf(input))) {
      inputs.push_back(empty(to.graph.typeOf(input)));
    } else {
      return std::nullopt;
    }
  }
  return evaluate(to.node, inputs)[0];
}

// Where all its sizes but one are known, any change of shape is a reshape to those.
bool isPlainReshape(const Meaning& work, const Shape& result) {
  using namespace meaning;
  return (work.get<Reshape>() || work.get<Squeeze>() || work.get<Unsqueeze>() ||
          work.get<Flatten>()) &&
         result.hasRank() && std::ranges::count(withMinusOne(result), -1) <= 1;
}

std::vector<Port> lower(Lowering& to) {
  const Node& node = to.node;
  const Meaning work = exactMeaningOf(to.graph, node);
  if (const auto* unknown = work.get<meaning::Unknown>())
    fail("{}", unknown->why.empty() ? Refusal().why : unknown->why);
  if (!hasDeclaredInputs(node) || node.inputs.empty()) fail("its inputs do not fit it");
  for (const DType dtype : {to.typeOf(node.inputs[0]), node.output().dtype})
    if (!to.builder.takes(dtype)) fail("the conversion does not take {} values", toString(dtype));
  if (!shapeConflictAt(to.graph, node).empty()) fail("its shapes contradict each other");
  if (const std::optional<Tensor> settled = resultWithoutData(to)) return {to.constant(*settled)};
  const Shape& shape = node.output().shape;
  std::vector<Port> results = isPlainReshape(work, shape)
                                  ? std::vector{to.reshaped(node.inputs[0], shape)}
                                  : to.addAll(work);
  for (const Use& use : to.graph.uses(node.id))
    if (use.output >= std::ssize(results))
      fail("{} does not give its output {}", to.builder.name(), use.output);
  if (!compatible(to.shapeOf(results[0]), shape))
    fail("{} would give the shape {}", to.builder.name(), toString(to.shapeOf(results[0])));
  return results;
}

Match<Edit> matchOp(const Context& context, const Builder& builder, const Node& node) {
  if (builder.owns(node) || !node.isInFile() || node.op->category == Category::Input ||
      node.constant())
    return NotACandidate{};
  try {
    const auto lowering = std::make_shared<Lowering>(context, builder, node);
    const std::vector<Port> results = lower(*lowering);
    return Edit{fmt::format("In {}, this {} is {}.", builder.name(), node.op->name,
                            lowering->describe(results)),
                [lowering, results](Draft& draft) { lowering->replace(draft, results); }};
  } catch (const Error& error) {
    return decline("{} ({}) stays: {}", node, node.op->name, error.what());
  }
}

// Where the other format has that activation as one op.
Match<Edit> matchGate(const Context& context, const Builder& builder, const Node& last) {
  Match<meaning::Elementwise> gate = findGate(context.graph, last);
  if (!gate) return gate.declined() ? Match<Edit>(*gate.declined()) : NotACandidate{};
  const auto lowering = std::make_shared<Lowering>(context, builder, last);
  const std::optional<Port> result = lowering->tryToAdd(*gate);
  if (!result) return NotACandidate{};
  return Edit{fmt::format("The arithmetic from {} to {} spells out a {}, which {} has as one op.",
                          context.graph.nameOf(gate->operands[0]), last,
                          lowering->describe({*result}), builder.name()),
              [lowering, results = std::vector{*result}](Draft& draft) {
                lowering->replace(draft, results);
              }};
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
  carryOutEverywhere(converted, kLower, [&](const Context& at, const Node& node) {
    return matchOp(at, builder, node);
  });
}

}  // namespace grapnel::conversion
