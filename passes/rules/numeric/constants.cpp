#include "passes/rules/numeric/constants.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/analysis/quantization.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/graph/weight_bytes.h"
#include "core/ops/queries.h"
#include "core/runtime/executor.h"
#include "kernels/error.h"
#include "passes/driver/draft.h"
#include "passes/driver/edit.h"
#include "passes/driver/format_passes.h"

namespace grapnel::constants {

namespace {

constexpr double kLargestPassedOver = 100e6;
// About what a file saves with each node that goes.
constexpr double kBytesOfANode = 64;

bool isComputed(const Node& node) {
  return !node.inputs.empty() && node.op->category != Category::Input &&
         node.op->category != Category::Control;
}

// C++ leaves such a conversion undefined, so TensorFlow's answer depends on the processor.
bool castsOutOfRange(const Node& node, const Tensor& from, const Tensor& to) {
  if (!node.is(Kind::Cast) || !isFloating(from.dtype()) || isFloating(to.dtype()) ||
      to.dtype() == DType::Bool)
    return false;
  return !std::ranges::equal(from.toDoubles(), to.toDoubles(),
                             [](double given, double cast) { return std::trunc(given) == cast; });
}

// Formats leave open what a maximum, a pool or a product makes of these, and engines differ.
bool meetsNonNumbers(const Node& node, const std::vector<Tensor>& inputs, const Tensor& result) {
  const Category category = node.op->category;
  if (category != Category::Reduction && category != Category::Pooling &&
      category != Category::Activation && category != Category::MatrixProduct)
    return false;
  const auto holdsNan = [](const Tensor& tensor) {
    return isFloating(tensor.dtype()) &&
           std::ranges::any_of(tensor.toDoubles(), [](double value) { return std::isnan(value); });
  };
  return std::ranges::any_of(inputs, holdsNan) || holdsNan(result);
}

bool isGiven(const Graph& graph, Port tensor) {
  return constantBehind(graph, tensor) || graph[tensor.node].is(Kind::Absent);
}

bool readsOnlyConstants(const Graph& graph, const Node& node) {
  return isComputed(node) && !node.has(Trait::MarksQuantization) &&
         std::ranges::all_of(node.inputs, [&](Port input) { return isGiven(graph, input); });
}

bool haveOnlyConstantInputs(const Graph& graph, const Uses& readers) {
  constexpr std::size_t kMostAsked = 64;
  return std::ranges::all_of(readers | std::views::take(kMostAsked), [&](const Use& use) {
    return readsOnlyConstants(graph, graph[use.consumer]);
  });
}

Growth kindOfGrowth(const Graph& graph, const Node& node) {
  const auto isAboutAsLarge = [&](Port input) {
    return constantBehind(graph, input) && 2 * graph.typeOf(input).bytes() >= resultBytes(node);
  };
  return std::ranges::any_of(node.inputs, isAboutAsLarge) ? Growth::Copies : Growth::Tables;
}

// A converter needs a layer's weights as constants, and has no ops for much that can be folded. But
// it can repeat a constant for plain arithmetic.
bool conversionNeedsFolded(const Context& context, const Node& node, double growth) {
  constexpr double kMostGrowth = 100e6;
  const Pipeline& pipeline = context.pipeline;
  const bool awaitsConversion =
      pipeline.converts() && context.dialect.format() == *pipeline.format->format;
  if (!awaitsConversion || growth > kMostGrowth) return false;
  double operands = 0;
  for (const Port input : node.inputs) operands += context.graph.typeOf(input).bytes();
  const auto takesAnyOperand = [&](const Use& use) {
    const Op& reader = *context.graph[use.consumer].op;
    return reader.layout.form == LayoutForm::Broadcast || reader.kind == Kind::Concat ||
           reader.kind == Kind::Result;
  };
  return node.op->category != Category::Reshaping || resultBytes(node) <= operands ||
         !std::ranges::all_of(context.graph.uses(node.id), takesAnyOperand);
}

struct Folded {
  std::vector<Tensor> values;
  double growth = 0;
  // Its inputs are not constant, but all that it takes from them is known.
  bool fromShapes = false;
};

struct Folder {
  Context& context;
  const Rule& rule;
  const NodeSet unconditional = unconditionalNodes(context.graph);
  // Too large for the file. What a reader makes of one, such as a slice, may be small again.
  NodeSet passedOver;
  std::pair<Port, std::optional<Tensor>> lastComputed;

  Tensor operand(Port input) {
    if (const ConstantPtr value = constantBehind(context.graph, input)) return value->dense();
    if (!lastComputed.second || lastComputed.first != input)
      lastComputed = {input, valueOf(context.graph, input)};
    if (!lastComputed.second) fail("too many ops lie before it");
    return *lastComputed.second;
  }

  Match<Folded> match(const Node& node) {
    if (!isComputed(node) || node.is(Kind::Identity) || node.outputs.empty())
      return NotACandidate{};
    const auto isConstant = [&](Port input) {
      return isGiven(context.graph, input) || passedOver.contains(input.node);
    };
    if (std::ranges::all_of(node.inputs, isConstant)) return matchOnConstants(node);
    const ConstantPtr value = inferredValue(node.output());
    if (node.outputs.size() != 1 || !value || !unconditional.contains(node.id))
      return NotACandidate{};
    return Folded{.values = {value->dense()}, .growth = node.output().bytes(), .fromShapes = true};
  }

  Match<Folded> matchOnConstants(const Node& node) {
    if (!isPure(node))
      return decline("{} is a {}, which is random, has an effect or is not known", node,
                     node.op->name);
    if (const std::string why = whyNotRunnable(node); !why.empty())
      return decline("{} cannot be computed here ({})", node, why);
    if (!givesNumbers(node)) return decline("{} gives something other than numbers", node);
    if (node.is(Kind::Dequantize) || castsInt8Weights(context.graph, node))
      return decline("{} lets the file hold its weights in fewer bits", node);
    if (node.has(Trait::MarksQuantization))
      return decline("{} tells converters how to quantize its input", node);
    if (const Obstacle kept = context.isKept(node); kept && node.outputs.size() > 1) return *kept;
    return matchWithinBudget(node);
  }

  Match<Folded> matchWithinBudget(const Node& node) {
    Folded folded{.growth = resultBytes(node)};
    // A shared constant goes once all its readers are folded, so each is credited with a share.
    double credit = kBytesOfANode;
    if (std::isinf(folded.growth)) return decline("The size of {} is not known", node);
    for (const Port input : node.inputs) {
      const ConstantPtr value = constantBehind(context.graph, input);
      if (!value) continue;
      if (!isNumeric(value->dtype) || context.graph.typeOf(input).bytes() > kLargestOperand)
        return decline("{} reads a constant that holds no numbers, or over {} of them", node,
                       formatBytes(kLargestOperand));
      const Uses& uses = context.graph.uses(input.node);
      const double share =
          static_cast<double>(value->bytes.size()) / static_cast<double>(uses.size());
      if (uses.size() == 1) folded.growth -= share;
      if (uses.size() > 1 && haveOnlyConstantInputs(context.graph, uses)) credit += share;
    }
    const double growth = folded.growth - credit;
    if (const Obstacle large = context.outgrows(node, growth, kindOfGrowth(context.graph, node));
        large && !conversionNeedsFolded(context, node, growth)) {
      if (resultBytes(node) <= kLargestPassedOver && !context.isSwitchedOff(rule, node))
        passedOver.insert(node.id);
      return *large;
    }
    try {
      const std::vector<Tensor> inputs =
          transformed(node.inputs, [&](Port input) { return operand(input); });
      folded.values = evaluate(node, inputs);
      if (meetsNonNumbers(node, inputs, folded.values[0]))
        return decline("{} reads or gives a NaN, on which engines differ", node);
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
    context.grow(folded->growth - kBytesOfANode);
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
Match<Edit> matchIdleReshape(const Context& context, const Node& node) {
  if (!node.is(Kind::Reshape) || context.isMalformed(node) || !node.controls.empty())
    return NotACandidate{};
  const Node& sum = context.graph.producer(node, 0);
  const bool pastSum = sum.is(Kind::Sum) && hasDeclaredInputs(sum) && sum.controls.empty();
  const Port source = (pastSum ? sum : node).inputs[0];
  if (!provablyEqual(context.graph.typeOf(source).shape, node.output().shape))
    return NotACandidate{};
  return bypassing(node, source,
                   fmt::format("{} gives {} back as it is, and would only pin its layout.", node,
                               context.graph.nameOf(source)));
}

}  // namespace

void fold(Context& context, const Rule& rule, const std::function<void(const Node&)>& otherwise) {
  Folder folder{context, rule};
  context.visit(rule, topologicalIds(context.graph), [&](const Node& node) {
    const NodeId id = node.id;
    folder.fold(node);
    if (const Node* left = context.graph.find(id).get(); left && otherwise) otherwise(*left);
  });
}

void removeIdleReshapes(Context& context) {
  context.visit(kReshape, context.graph.ids(), [&](const Node& node) {
    carryOut(context, kReshape, node, matchIdleReshape(context, node));
  });
}

void share(Context& context) {
  // Smaller ones stay beside their readers, where they make a clearer drawing and cost little.
  constexpr std::size_t kFewestBytes = 512;
  ByWeights<std::vector<NodePtr>> firsts;
  context.visit(kShare, context.graph.ids(), [&](const Node& node) {
    const Constant* value = node.constant();
    if (!value || value->bytes.size() < kFewestBytes || !node.controls.empty()) return;
    // Callers may feed such a one another value.
    if (context.keeps(node)) return;
    std::vector<NodePtr>& alike = firsts[value->bytes.view()];
    const auto twin = std::ranges::find_if(alike, [&](const NodePtr& other) {
      return other->constant()->dtype == value->dtype && other->constant()->shape == value->shape &&
             other->device == node.device;
    });
    if (twin == alike.end()) return alike.push_back(context.graph.find(node.id));
    if (!context.permits(kShare, node)) return;
    Draft draft(context, node);
    draft.bypass(node.id, {(*twin)->id, 0});
    draft.commit(kShare,
                 fmt::format("{} holds the same {} as {}, so its readers can share that one.", node,
                             formatBytes(node.output().bytes()), **twin));
  });
}

}  // namespace grapnel::constants
