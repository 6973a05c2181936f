#include "passes/rules/numeric/scales.h"

#include "core/analysis/weights.h"
#include "core/ops/ports.h"
#include "core/ops/queries.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/view.h"
#include "passes/rules/numeric/norms.h"
#include "passes/rules/transposes/permutation.h"

namespace grapnel::norms {

namespace {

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
