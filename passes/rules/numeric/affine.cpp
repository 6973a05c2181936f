#include "core/analysis/norms.h"
#include "core/analysis/weights.h"
#include "core/ops/queries.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/view.h"
#include "passes/rules/numeric/constants.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel::norms {
namespace {

using constants::valueOf;

std::optional<Tensor> vectorOf(const Graph& graph, Port port) {
  const std::optional<Tensor> value = valueOf(graph, port);
  if (!value) return std::nullopt;
  return value->cast(DType::Float64).reshaped({value->size()});
}

Match<Affine> affineOfNorm(const Context& context, const Node& node, const Norm& norm) {
  if (norm.training)
    return decline("{} is in training mode: its statistics change with each batch", node);
  if (context.keeps(node, 1) || std::ranges::any_of(context.graph.uses(node.id),
                                                    [](const Use& use) { return use.output > 0; }))
    return decline("The statistics that {} gives are read too", node);
  const auto variance = vectorOf(context.graph, norm.variance);
  const auto operand = [&](std::optional<Port> port, double otherwise) {
    return port ? vectorOf(context.graph, *port)
                : Tensor::filled(DType::Float64, {variance ? variance->size() : 0}, otherwise);
  };
  const auto mean = operand(norm.mean, 0);
  const auto scale = operand(norm.scale, 1);
  const auto offset = operand(norm.offset, 0);
  if (!variance || !mean || !scale || !offset)
    return decline("The parameters of {} are not constant; freeze makes variables so", node);
  if (mean->size() != variance->size() || scale->size() != variance->size() ||
      offset->size() != variance->size())
    return decline("The parameters of {} differ in length", node);
  const Tensor factor = *scale / cpu::apply(Pointwise::Sqrt, *variance + norm.epsilon);
  return Affine{norm.x, norm.axis, factor, *offset - *mean * factor, norm.inner};
}

bool runsAlong(const Shape& operand, const Shape& data, int axis) {
  const Dim count = operand.elements();
  if (data[axis] < 1 || operand.rank() > data.rank()) return false;
  return count == 1 || (count == data[axis] && paddedShape(operand, data.rank())[axis] == count);
}

Match<Affine> matchScale(const Context& context, const Node& node) {
  const Graph& graph = context.graph;
  const bool shifts = node.is(Kind::Add) || node.is(Kind::Subtract);
  const bool commutes = node.is(Kind::Add) || node.is(Kind::Multiply);
  if ((!shifts && !commutes && !node.is(Kind::Divide)) || !hasDeclaredInputs(node))
    return NotACandidate{};
  for (int side = 0; side < (commutes ? 2 : 1); ++side) {
    const Node& before = graph.producer(node, side);
    const std::optional<WeightedLayer> layer = layerOf(graph, before);
    const ConstantPtr operand = constantBehind(graph, node.inputs[1 - side]);
    if (!layer || !operand || !isFloating(operand->dtype) || (shifts && !layer->takesBias))
      continue;
    const Shape& data = before.output().shape;
    if (!runsAlong(operand->shape, data, layer->axis))
      return decline(
          "The constant of {} has the shape {}, which does not run along the channels of {}", node,
          operand->shape, before);
    const Dim channels = data[layer->axis];
    Tensor values =
        View(operand->dense().cast(DType::Float64).reshaped({operand->shape.elements()}))
            .broadcastTo({channels})
            .copy();
    if (!commutes) values = cpu::apply(shifts ? Pointwise::Neg : Pointwise::Reciprocal, values);
    const Tensor neutral = Tensor::filled(DType::Float64, {channels}, shifts ? 1 : 0);
    return Affine{node.inputs[side],         layer->axis, shifts ? neutral : values,
                  shifts ? values : neutral, {},          shifts};
  }
  return NotACandidate{};
}

}  // namespace

std::optional<ByChannel> byChannel(const Graph& graph, const Node& node) {
  for (int side = 0; side < 2 && node.inputCount() == 2; ++side) {
    const Shape& data = graph.inputType(node, side).shape;
    std::optional<int> axis = axisOfVector(graph.inputType(node, 1 - side).shape, data);
    if (node.is(Kind::Bias))
      axis = side == 0 && data.rank() >= 2
                 ? std::optional(channelAxis(node.dataFormat(), data.rank()))
                 : std::nullopt;
    if (const auto vector = axis ? vectorOf(graph, node.inputs[1 - side]) : std::nullopt)
      return ByChannel{node.inputs[side], axis.value_or(0), *vector};
  }
  return std::nullopt;
}

Match<Affine> matchAffine(const Context& context, const Node& last) {
  const Graph& graph = context.graph;
  if (const std::optional<Norm> norm = normAt(graph, last))
    return affineOfNorm(context, last, *norm);
  const auto sum = last.is(Kind::Add) ? byChannel(graph, last) : std::nullopt;
  if (!sum || !graph[sum->x.node].is(Kind::Multiply)) return NotACandidate{};
  const auto product = byChannel(graph, graph[sum->x.node]);
  if (!product || product->axis != sum->axis) return NotACandidate{};
  return Affine{product->x, sum->axis, product->vector, sum->vector, {sum->x.node}};
}

void foldScale(Context& context, const Node& node) {
  Match<Affine> affine = matchScale(context, node);
  if (affine.declined()) context.skip(kScale, node, *affine.declined());
  if (affine)
    foldIntoLayer(context, kScale, node, *affine,
                  fmt::format("{} only {} each channel, which {} can do with other {}.", node,
                              affine->shifts ? "shifts" : "scales", context.graph[affine->x.node],
                              affine->shifts ? "biases" : "weights"));
}

}  // namespace grapnel::norms
