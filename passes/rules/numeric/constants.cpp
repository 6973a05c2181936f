#include "passes/rules/numeric/constants.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/ops/ports.h"
#include "core/runtime/executor.h"
#include "kernels/error.h"
#include "passes/driver/draft.h"

namespace grapnel::constants {

namespace {

constexpr double kLargestOperand = 1e9;

bool isComputed(const Node& node) {
  return !node.inputs.empty() && node.op->category != Category::Input &&
         node.op->category != Category::Control;
}

bool givesNumbers(const Node& node) {
  return std::ranges::all_of(node.outputs.all(), isNumeric, &TensorType::dtype);
}

double resultBytes(const Node& node) {
  double bytes = 0;
  for (const TensorType& type : node.outputs.all())
    bytes += type.shape.isComplete() ? type.bytes() : HUGE_VAL;
  return bytes;
}

// Empty where it is not known.
std::vector<Tensor> compute(const Graph& graph, const Node& node, int& opsLeft) {
  if (--opsLeft < 0 || !whyNotRunnable(node).empty() || resultBytes(node) > kLargestOperand)
    return {};
  if (node.constant()) return {node.constant()->dense()};
  if (node.is(Kind::Absent)) return evaluate(node, {});
  if (node.has(Trait::MarksQuantization) || !isComputed(node) || !isPure(node) ||
      !givesNumbers(node))
    return {};
  std::vector<Tensor> inputs;
  for (const Port input : node.inputs) {
    std::vector<Tensor> values = compute(graph, graph[input.node], opsLeft);
    if (input.index >= std::ssize(values)) return {};
    inputs.push_back(std::move(values[input.index]));
  }
  return evaluate(node, inputs);
}

// C++ leaves such a conversion undefined, so TensorFlow's answer depends on the processor.
bool castsOutOfRange(const Node& node, const Tensor& from, const Tensor& to) {
  if (!node.is(Kind::Cast) || !isFloating(from.dtype()) || isFloating(to.dtype()) ||
      to.dtype() == DType::Bool)
    return false;
  return !std::ranges::equal(from.toDoubles(), to.toDoubles(),
                             [](double given, double cast) { return std::trunc(given) == cast; });
}

struct Folded {
  std::vector<Tensor> values;
  double growth = 0;
  // Its inputs are not constant, but all that it takes from them is known.
  bool fromShapes = false;
};

// A file for a phone should grow by under a tenth, however many rounds fold its constants.
double mostGrowth(const Context& context) {
  if (context.pipeline.format != Format::TfLite) return kMostGrowth;
  double bytes = 0;
  for (const Node* node : context.graph.nodes())
    if (node->constant()) bytes += static_cast<double>(node->constant()->bytes.size());
  constexpr double kShare = 0.01;
  constexpr double kForSizes = 256;
  return std::min(kMostGrowth, kForSizes + kShare * bytes);
}

struct Folder {
  Context& context;
  const Rule& rule;
  const NodeSet unconditional = unconditionalNodes(context.graph);
  const double most = mostGrowth(context);
  double allowance = most;

  Match<Folded> match(const Node& node) const {
    if (!isComputed(node) || node.is(Kind::Identity) || node.outputs.empty())
      return NotACandidate{};
    const auto isConstant = [&](Port input) {
      return constantBehind(context.graph, input) || context.graph[input.node].is(Kind::Absent);
    };
    if (std::ranges::all_of(node.inputs, isConstant)) return matchOnConstants(node);
    const TensorType& type = node.output();
    if (node.outputs.size() != 1 || !type.values || !allKnown(*type.values) ||
        !unconditional.contains(node.id))
      return NotACandidate{};
    return Folded{
        {Constant::ofInts(*type.values, type.shape, type.dtype)->dense()}, type.bytes(), true};
  }

  Match<Folded> matchOnConstants(const Node& node) const {
    if (!isPure(node))
      return decline("{} is a {}, which is random, has an effect or is not known", node,
                     node.op->name);
    if (const std::string why = whyNotRunnable(node); !why.empty())
      return decline("{} cannot be computed here ({})", node, why);
    if (!givesNumbers(node)) return decline("{} gives something other than numbers", node);
    if (node.is(Kind::Dequantize))
      return decline("{} lets the file hold its weights in fewer bits", node);
    if (node.has(Trait::MarksQuantization))
      return decline("{} tells converters how to quantize its input", node);
    if (const Obstacle kept = context.isKept(node); kept && node.outputs.size() > 1) return *kept;
    Folded folded{.growth = resultBytes(node)};
    if (std::isinf(folded.growth)) return decline("The size of {} is not known", node);
    for (const Port input : node.inputs) {
      const ConstantPtr value = constantBehind(context.graph, input);
      if (!value) continue;
      if (!isNumeric(value->dtype) || context.graph.typeOf(input).bytes() > kLargestOperand)
        return decline("{} reads a constant that holds no numbers, or over {} of them", node,
                       formatBytes(kLargestOperand));
      if (context.graph.uses(input.node).size() == 1)
        folded.growth -= static_cast<double>(value->bytes.size());
    }
    if (folded.growth > allowance)
      return decline(
          "As a constant, {} would add {} to the file, and folding may add only {} in all", node,
          formatBytes(folded.growth), formatBytes(most));
    try {
      std::vector<Tensor> inputs;
      inputs.reserve(node.inputs.size());
      for (const Port input : node.inputs) {
        const ConstantPtr value = constantBehind(context.graph, input);
        inputs.push_back(value ? value->dense() : evaluate(context.graph[input.node], {})[0]);
      }
      folded.values = evaluate(node, inputs);
      if (castsOutOfRange(node, inputs[0], folded.values[0]))
        return decline(
            "{} casts a value that {} cannot hold, with a result that depends on the processor",
            node, node.output().dtype);
    } catch (const Error& error) {
      return decline("{} cannot be computed: {}", node, error.what());
    }
    return folded;
  }

  void fold(const Node& node) {
    Match<Folded> folded = match(node);
    if (!context.accept(rule, node, folded)) return;
    allowance -= folded->growth;
    Draft draft(context, node);
    const ConstantPtr first = Constant::of(folded->values[0]);
    if (folded->fromShapes) {
      draft.become(node.id, {draft.dialect.constant(first)});
    } else {
      draft.becomeConstant(node.id, first);
    }
    for (int port = 1; port < std::ssize(folded->values); ++port) {
      Node other = draft.graph()[node.id];
      other.name += fmt::format("/{}", port);
      other.attributes = draft.dialect.constant(Constant::of(folded->values[port])).attributes;
      other.labels =
          node.label(port) ? std::make_shared<std::vector<Label>>(1, *node.label(port)) : nullptr;
      draft.redirect({node.id, port}, draft.add(std::move(other)));
    }
    draft.commit(rule, fmt::format("{} depends only on {}, so it is computed once, now: {}.", node,
                                   folded->fromShapes ? "shapes that are known" : "constants",
                                   previewValues(*first, 4)));
  }
};

// A sum with as many results as operands adds nothing up.
void removeIdleReshape(Context& context, const Node& node) {
  if (!node.is(Kind::Reshape) || context.isMalformed(node) || !node.controls.empty()) return;
  const Node& sum = context.graph.producer(node, 0);
  const bool pastSum = sum.is(Kind::Sum) && hasDeclaredInputs(sum) && sum.controls.empty();
  const Port source = (pastSum ? sum : node).inputs[0];
  if (!provablyEqual(context.graph.typeOf(source).shape, node.output().shape) ||
      !context.permits(kReshape, node))
    return;
  Draft draft(context, node);
  draft.bypass(node.id, source);
  draft.commit(kReshape, fmt::format("{} gives {} back as it is, and would only pin its layout.",
                                     node, context.graph.nameOf(source)));
}

}  // namespace

std::vector<Tensor> valuesOf(const Graph& graph, const Node& node) {
  int opsLeft = 48;
  try {
    return compute(graph, node, opsLeft);
  } catch (const Error&) {
    return {};
  }
}

std::optional<Tensor> valueOf(const Graph& graph, Port tensor) {
  const std::vector<Tensor> values = valuesOf(graph, graph[tensor.node]);
  return tensor.index < std::ssize(values) ? std::optional(values[tensor.index]) : std::nullopt;
}

void fold(Context& context, const Rule& rule, const std::function<void(const Node&)>& otherwise) {
  Folder folder{context, rule};
  context.visit(rule, topologicalIds(context.graph), [&](const Node& node) {
    const NodeId id = node.id;
    folder.fold(node);
    if (const Node* left = context.graph.find(id).get(); left && otherwise) otherwise(*left);
  });
}

void removeIdleReshapes(Context& context) {
  context.visit(kReshape, context.graph.ids(),
                [&](const Node& node) { removeIdleReshape(context, node); });
}

}  // namespace grapnel::constants
