#include "passes/rules/structure/groups.h"

#include <algorithm>

#include "core/analysis/units.h"
#include "core/ops/meaning.h"
#include "core/ops/queries.h"
#include "passes/driver/edit.h"
#include "passes/rules/numeric/constants.h"

namespace grapnel::grouping {
namespace {

// What one group's channels pass through.
struct Branch {
  // From the last to the convolution.
  std::vector<NodeId> chain;
  const Node* convolution = nullptr;
  // The node that adds a bias after it, if one does.
  const Node* adder = nullptr;
  std::optional<Port> bias;
};

struct SplitConvolution {
  Port whole;
  int axis = 0;
  std::vector<Branch> branches;
};

std::optional<Branch> branchTo(const Graph& graph, Port end, const Ops& ops) {
  Branch branch;
  const Node* node = &graph[end.node];
  for (; hasDeclaredInputs(*node) &&
         (node->is(Kind::Identity) || (node->is(Kind::Bias) && !branch.adder));
       node = &graph.producer(*node, 0)) {
    branch.chain.push_back(node->id);
    if (!node->is(Kind::Bias)) continue;
    branch.adder = node;
    branch.bias = node->inputs[1];
  }
  if (!node->isAnyOf(ops.convolutions) || !hasDeclaredInputs(*node) ||
      !graph.inputType(*node, 1).shape.isComplete() ||
      (branch.adder && branch.adder->dataFormat() != node->dataFormat()))
    return std::nullopt;
  branch.chain.push_back(node->id);
  branch.convolution = node;
  if (node->inputCount() > 2 && !graph.producer(*node, 2).is(Kind::Absent))
    branch.bias = node->inputs[2];
  return branch;
}

bool areAlike(const Graph& graph, const Branch& a, const Branch& b) {
  const Node& one = *a.convolution;
  const Node& other = *b.convolution;
  const auto agrees = [&](const AttributeDeclaration& declared) {
    const AttributeValue* mine = one.findAttribute(declared.name);
    const AttributeValue* theirs = other.findAttribute(declared.name);
    return mine && theirs ? sameValue(*mine, *theirs) : mine == theirs;
  };
  return one.op == other.op && std::ranges::all_of(one.op->signature.attributes, agrees) &&
         graph.inputType(one, 1).shape == graph.inputType(other, 1).shape &&
         a.bias.has_value() == b.bias.has_value();
}

// The tensor of which this is part `index` out of `count` equal ones along the axis. `first` is
// part 0.
std::optional<Port> wholeOf(const Graph& graph, Port part, Port first, int axis, int index,
                            Dim count) {
  const Meaning cut = exactMeaningOf(graph, graph[part.node]);
  const auto* split = cut.get<meaning::Split>();
  const auto* slice = cut.get<meaning::Slice>();
  if (!split && !slice) return std::nullopt;
  const Port x = split ? split->x : slice->x;
  const Shape& whole = graph.typeOf(x).shape;
  const Shape& own = graph.typeOf(part).shape;
  if (own[axis] < 1 || multiply(own[axis], count) != whole[axis] || own.rank() != whole.rank())
    return std::nullopt;
  if (split) return part == Port{first.node, index} ? std::optional(x) : std::nullopt;
  if (!slice->ranges || slice->reshaped) return std::nullopt;
  for (int dim = 0; const SliceRange& range : *slice->ranges) {
    const bool fits = dim == axis ? range.start == index * own[axis]
                                  : range.start == 0 && range.count == whole[dim];
    if (!fits || range.stride != 1) return std::nullopt;
    ++dim;
  }
  return x;
}

std::optional<SplitConvolution> findAt(const Graph& graph, const Node& concat, const Ops& ops) {
  if (!concat.is(Kind::Concat) || !hasDeclaredInputs(concat)) return std::nullopt;
  const std::vector<int> inputs = inputsWithRole(concat, PortRole::Data);
  const Shape& shape = concat.output().shape;
  const Dims axes = axesOf(graph, concat).values.value_or(Dims());
  const std::optional<int> axis = axes.size() == 1 ? shape.resolveAxis(axes[0]) : std::nullopt;
  if (inputs.size() < 2 || !axis) return std::nullopt;

  SplitConvolution found{.axis = *axis};
  for (const int input : inputs) {
    std::optional<Branch> branch = branchTo(graph, concat.inputs[input], ops);
    if (!branch || branch->convolution->dataFormat() == Layout::Unknown ||
        channelAxis(branch->convolution->dataFormat(), shape.rank()) != *axis)
      return std::nullopt;
    const Branch& first = found.branches.empty() ? *branch : found.branches[0];
    const std::optional<Port> whole =
        wholeOf(graph, branch->convolution->inputs[0], first.convolution->inputs[0], *axis,
                static_cast<int>(found.branches.size()), std::ssize(inputs));
    if (!whole || (!found.branches.empty() && *whole != found.whole) ||
        !areAlike(graph, first, *branch))
      return std::nullopt;
    found.whole = *whole;
    found.branches.push_back(std::move(*branch));
  }
  return found;
}

// The filters or the biases of all the groups, as one.
struct Weights {
  Tensor value;
  // What widens each when the model runs, if they are stored in a narrower type.
  const Node* widener = nullptr;
};

struct WeightJoiner {
  const Graph& graph;
  std::map<NodeId, std::vector<Tensor>> results;

  Match<Weights> join(const std::vector<Port>& parts, int axis) {
    const Node& first = graph[parts[0].node];
    const bool widens =
        (first.is(Kind::Dequantize) || first.is(Kind::Cast)) && first.inputCount() == 1;
    std::vector<Tensor> values;
    for (Port part : parts) {
      const Node& node = graph[part.node];
      if (widens && (node.op != first.op || node.inputCount() != 1))
        return decline("{} and {} are stored in different ways", first, node);
      if (widens) part = node.inputs[0];
      if (graph.typeOf(part).quantization)
        return decline("{} is quantized, with a scale that the other groups need not share", node);
      const std::optional<Tensor> value = valueOf(part);
      if (!value) return decline("The weight {} is not a constant", node);
      if (!values.empty() &&
          (value->dtype() != values[0].dtype() || value->dims() != values[0].dims()))
        return decline("{} and {} are stored in different ways", first, node);
      values.push_back(*value);
    }
    if (values[0].rank() == 0) return decline("{} is a scalar", first);
    return Weights{grapnel::join(values, axis < 0 ? values[0].rank() - 1 : axis),
                   widens ? &first : nullptr};
  }

  // A converter often splits the whole filter in the graph too, which is computed only once here.
  std::optional<Tensor> valueOf(Port tensor) {
    const Node& node = graph[tensor.node];
    const auto [known, isNew] = results.try_emplace(node.id);
    if (isNew) known->second = constants::valuesOf(graph, node);
    if (tensor.index >= std::ssize(known->second)) return std::nullopt;
    return known->second[tensor.index];
  }
};

Port addWeights(Draft& draft, const std::string& name, const Tensor& value, const Node* widener) {
  const Port constant = draft.constant(name, Constant::of(value));
  if (!widener) return constant;
  Node node{.op = widener->op, .inputs = {constant}, .attributes = widener->attributes};
  node.reader().forgetStoredShapes(node);
  return draft.add(name + "/widened", {node});
}

Obstacle objection(const Context& context, const Node& concat, const SplitConvolution& split) {
  const Node& first = *split.branches[0].convolution;
  if (!isFloating(concat.output().dtype) || !first.op->kernel)
    return decline("{} does not work on plain floats", first);
  if (!concat.reader().activation(concat).isNone())
    return decline("{} does more than join its inputs", concat);
  NodeSet cutters;
  for (const Branch& branch : split.branches) {
    const Node& cutter = context.graph.producer(*branch.convolution, 0);
    if (auto obstacle = context.servesOthers(branch.chain, concat)) return obstacle;
    if (auto obstacle =
            cutters.insert(cutter.id).second ? context.hasControlEdge(cutter) : std::nullopt)
      return obstacle;
  }
  return context.isElsewhere(concat);
}

Match<Edit> planJoin(const Context& context, const Node& concat, const SplitConvolution& split,
                     const Ops& ops) {
  if (auto obstacle = objection(context, concat, split)) return *obstacle;
  std::vector<Port> filters;
  std::vector<Port> biases;
  for (const Branch& branch : split.branches) {
    filters.push_back(branch.convolution->inputs[1]);
    if (branch.bias) biases.push_back(*branch.bias);
  }
  WeightJoiner joiner{context.graph};
  Match<Weights> filter = joiner.join(filters, ops.filterAxis);
  if (!filter) return *filter.declined();
  Match<Weights> bias = biases.empty() ? Weights() : joiner.join(biases, 0);
  if (!bias) return *bias.declined();

  const Branch& first = split.branches[0];
  Joined joined = ops.join(*first.convolution, std::ssize(filters), filter->value);
  joined.node.reader().forgetStoredShapes(joined.node);
  return Edit{fmt::format("{} puts together {} that each take a part of the channels of {}. One {} "
                          "convolution does the same, and copies nothing.",
                          concat, counted(filters.size(), "convolution"),
                          context.graph.nameOf(split.whole), joined.kind),
              [&concat, whole = split.whole, axis = split.axis, first, joined,
               widener = filter->widener, bias = *bias](Draft& draft) {
                Node node = joined.node;
                node.reader().forgetCompanion(node, {});
                node.inputs = {whole, addWeights(draft, "filter", joined.filter, widener)};
                const Port vector =
                    first.bias ? addWeights(draft, "bias", bias.value, bias.widener) : Port();
                if (!first.adder) {
                  if (first.bias) node.inputs.push_back(vector);
                  return draft.become(concat.id, {node});
                }
                const Port sum = draft.add("joined", {node});
                Node adder =
                    draft.dialect.bias(sum, concat.output().shape.rank(), axis, bias.value).node;
                adder.inputs = {sum, vector};
                draft.become(concat.id, {adder});
              }};
}

}  // namespace

void join(Context& context, const Ops& ops) {
  carryOutEverywhere(context, kJoin, [&](const Context& within, const Node& node) -> Match<Edit> {
    const std::optional<SplitConvolution> split = findAt(within.graph, node, ops);
    return split ? planJoin(within, node, *split, ops) : NotACandidate{};
  });
}

std::vector<Remark> remarksOn(const Context& context, const Ops& ops) {
  std::vector<Remark> remarks;
  for (const Node* node : context.graph.nodes()) {
    const std::optional<SplitConvolution> split = findAt(context.graph, *node, ops);
    if (!split) continue;
    const Match<Edit> join = planJoin(context, *node, *split, ops);
    remarks.push_back({"split-convolution", node,
                       fmt::format("{} puts together {} that one could replace.{}", *node,
                                   counted(split->branches.size(), "convolution"),
                                   join ? "" : " " + join.declined()->why + "."),
                       context.graph.typeOf(split->whole).bytes() + node->output().bytes(),
                       static_cast<bool>(join)});
  }
  return remarks;
}

}  // namespace grapnel::grouping
