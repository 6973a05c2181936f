#include "core/ops/queries.h"

#include "core/ops/families.h"
#include "core/ops/op_table.h"

namespace grapnel {
namespace {

std::vector<PortRole> expand(const Node& node, const std::vector<Argument>& arguments,
                             const PortRoles& declared) {
  std::vector<PortRole> roles;
  roles.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    roles.insert(roles.end(), node.lengthOf(arguments[i]),
                 i < declared.size() ? declared[i] : PortRole::Unaffected);
  return roles;
}

std::vector<int> positionsOf(PortRole role, const std::vector<PortRole>& roles) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(roles); ++i)
    if (roles[i] == role) positions.push_back(i);
  return positions;
}

}  // namespace

Axes axesOf(const Graph& graph, const Node& node) {
  const Meaning read = meaningOf(graph, node);
  if (const auto* reduce = read.get<meaning::Reduce>())
    return {reduce->axes.values, reduce->keepsDims};
  if (const auto* extreme = read.get<meaning::ArgExtreme>())
    return {Dims{extreme->axis.value}, extreme->keepsDims};
  if (const auto* squeeze = read.get<meaning::Squeeze>()) return {droppedAxes(*squeeze, graph)};
  if (const auto* gather = read.get<meaning::Gather>())
    return {Dims{gather->axis.value}, graph.typeOf(gather->indices).shape.rank() == 1};
  const auto* concat = read.get<meaning::Concat>();
  return concat ? Axes{Dims{concat->axis.value}} : Axes();
}

double multiplyAdds(const Graph& graph, const Node& node) {
  if (!node.doesMultiplyAdds()) return 0;
  return meaningOf(graph, node).visit([&](const auto& family) {
    if constexpr (requires { meaning::multiplyAdds(family, graph, Shape()); }) {
      return meaning::multiplyAdds(family, graph, node.output().shape);
    } else {
      return node.reader().multiplyAdds(graph, node);
    }
  });
}

std::optional<WeightedLayer> layerOf(const Graph& graph, const Node& node) {
  if (!node.has(Trait::Weighted)) return std::nullopt;
  const Meaning read = exactMeaningOf(graph, node);
  std::optional<WeightedLayer> layer;
  if (const auto* convolution = read.get<meaning::Convolution>())
    layer = layerOf(*convolution, graph);
  if (const auto* product = read.get<meaning::Product>())
    layer = layerOf(*product, graph, node.output().shape);
  if (layer) layer->takesBias = node.has(Trait::TakesBias);
  return layer;
}

std::optional<ChannelEffect> effectOnChannels(const Graph& graph, const Node& node, int axis) {
  return exactMeaningOf(graph, node).visit([&]<class Family>(const Family& family) {
    std::optional<ChannelEffect> effect;
    if constexpr (requires { meaning::effectOnChannels(family, graph, axis); })
      effect = meaning::effectOnChannels(family, graph, axis);
    return node.is(Kind::Identity) || node.is(Kind::Barrier) ? ChannelEffect() : effect;
  });
}

std::string describeMisfit(const Graph& graph, const Node& node, int input) {
  const std::vector<int> data = inputsWithRole(node, PortRole::Data);
  return fmt::format(
      "{} takes the shape {}, which does not fit its {} of {}.", node.name,
      toString(graph.inputType(node, data.empty() ? 0 : data[0]).shape), node.inputName(input),
      toString(node.is(Kind::Reshape) ? node.output().shape : graph.inputType(node, input).shape));
}

std::string shapeConflictAt(const Graph& graph, const Node& node) {
  if (node.is(Kind::Reshape) &&
      differ(graph.inputType(node, 0).shape.elements(), node.output().shape.elements()))
    return describeMisfit(graph, node, 1);
  Meaning read = meaningOf(graph, node);
  if (!node.op->read && node.op->layout.form == LayoutForm::Broadcast && !node.inputs.empty())
    read = meaning::Elementwise{.operands = node.inputs};
  const auto operand = read.visit([&](const auto& family) {
    std::optional<Port> found;
    if constexpr (requires { meaning::misfit(family, graph); })
      found = meaning::misfit(family, graph);
    return found;
  });
  if (!operand) return node.reader().shapeConflict(graph, node);
  const auto input = std::find(node.inputs.begin() + 1, node.inputs.end(), *operand);
  return describeMisfit(graph, node, static_cast<int>(input - node.inputs.begin()));
}

Reordering reordered(const Graph& graph, const Node& node, const Dims& permutation) {
  Reorderer to(graph, node, permutation);
  meaningOf(graph, node).visit([&](const auto& family) {
    if constexpr (requires { meaning::reorder(family, to); }) {
      meaning::reorder(family, to);
    } else if constexpr (requires { to.map(family.axis); }) {
      to.map(family.axis);
    } else if constexpr (requires { family.axes; }) {
      to.map(family.axes);
    } else if constexpr (requires { family.why; }) {
      if (node.op->read) to.refuse();
    }
  });
  try {
    node.reader().reorder(to);
  } catch (const MissingAttribute& missing) {
    to.refuse(missing.what());
  }
  return to.result();
}

std::vector<PortRole> inputRoles(const Node& node) {
  auto roles = expand(node, node.op->signature.inputs, node.op->layout.inputs);
  roles.resize(node.inputs.size(), PortRole::Unaffected);
  return roles;
}

std::vector<PortRole> outputRoles(const Node& node) {
  return expand(node, node.op->signature.outputs, node.op->layout.outputs);
}

std::vector<int> inputsWithRole(const Node& node, PortRole role) {
  return positionsOf(role, inputRoles(node));
}

std::vector<int> outputsWithRole(const Node& node, PortRole role) {
  return positionsOf(role, outputRoles(node));
}

bool hasDeclaredInputs(const Node& node) {
  int declared = 0;
  for (const Argument& argument : node.op->signature.inputs) declared += node.lengthOf(argument);
  return declared == node.inputCount();
}

int layoutRank(const Graph& graph, const Node& node) {
  const LayoutFacts& facts = node.op->layout;
  if (facts.role == LayoutRole::Sensitive && facts.form != LayoutForm::Bias)
    return static_cast<int>(node.formatName().size());
  const bool byOutput = facts.outputs[0] == PortRole::Data && facts.form != LayoutForm::Reduce;
  return (byOutput ? node.output() : graph.inputType(node, 0)).shape.rank();
}

Layout layoutReachedBy(const Dims& permutation) {
  const int rank = static_cast<int>(permutation.size());
  for (const Layout layout : {Layout::ChannelsFirst, Layout::ChannelsLast})
    if (isImageRank(rank) && permutation == permutationInto(layout, rank)) return layout;
  return Layout::Unknown;
}

bool converts(const Op& op) { return op.formula || op.kernel == runMeaning; }

}  // namespace grapnel
