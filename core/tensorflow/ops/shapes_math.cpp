#include <algorithm>
#include <map>

#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

using Arithmetic = Dim (*)(Dim, Dim);

Dim floorModulo(Dim a, Dim b) { return subtract(a, multiply(floorDivide(a, b), b)); }
Dim larger(Dim a, Dim b) { return isKnown(a) && isKnown(b) ? std::max(a, b) : kUnknown; }
Dim smaller(Dim a, Dim b) { return isKnown(a) && isKnown(b) ? std::min(a, b) : kUnknown; }

// The integer ops with which graphs compute shapes.
Arithmetic arithmeticOf(std::string_view op) {
  static const std::map<std::string_view, Arithmetic> kByOp = {
      {"Add", add},         {"AddV2", add},    {"Sum", add},
      {"Sub", subtract},    {"Mul", multiply}, {"Prod", multiply},
      {"Maximum", larger},  {"Max", larger},   {"FloorDiv", floorDivide},
      {"Minimum", smaller}, {"Min", smaller},  {"FloorMod", floorModulo}};
  const auto found = kByOp.find(op);
  return found == kByOp.end() ? nullptr : found->second;
}

void combineValues(Inference& inference) {
  const auto a = inference.values(0);
  const auto b = inference.values(1);
  const Arithmetic arithmetic = arithmeticOf(inference.node().op->name);
  if (!arithmetic || !a || !b || a->empty() || b->empty()) return;
  if (inference.shape(0) != inference.shape(1) && a->size() != 1 && b->size() != 1) return;
  Dims result(std::max(a->size(), b->size()));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = arithmetic((*a)[i % a->size()], (*b)[i % b->size()]);
  inference.setValues(std::move(result));
}

void reduceValues(Inference& inference) {
  const auto& values = inference.input(0).values;
  const Arithmetic arithmetic = arithmeticOf(inference.node().op->name);
  if (!arithmetic || !values || values->empty()) return;
  Dim result = values->front();
  for (std::size_t i = 1; i < values->size(); ++i) result = arithmetic(result, (*values)[i]);
  inference.setValues(Dims{result});
}

}  // namespace

void scalars(Inference& inference) { inference.setAll(Shape::scalar()); }

void unchanged(Inference& inference) { inference.forward(0, 0); }

void sameAsAll(Inference& inference) {
  Shape shape;
  for (int i = 0; i < inference.inputCount(); ++i) shape = unify(shape, inference.shape(i));
  inference.set(shape);
}

void broadcasting(Inference& inference) {
  Shape shape = inference.shape(0);
  // The inputs that follow a quantized op's operands are scalars.
  for (int i = 1; i < inference.inputCount(); ++i) shape = broadcast(shape, inference.shape(i));
  inference.set(shape);
  if (inference.input(0).values || inference.input(1).values) combineValues(inference);
}

void cast(Inference& inference) {
  inference.set(inference.shape(0));
  inference.setValues(inference.input(0).values);
}

void bitcast(Inference& inference) {
  const auto from = static_cast<Dim>(byteSize(inference.input(0).dtype));
  const auto to = static_cast<Dim>(byteSize(inference.output().dtype));
  if (from == 0 || to == 0) return;
  if (from == to) return inference.set(inference.shape(0));
  inference.set(from > to ? joined(inference.shape(0), {from / to})
                          : part(inference.shape(0), 0, -1));
}

void select(Inference& inference) {
  const Shape branches = unify(inference.shape(1), inference.shape(2));
  inference.set(inference.shape(0).rank() > 1 ? unify(branches, inference.shape(0)) : branches);
}

void reduce(Inference& inference) {
  const Shape& input = inference.shape(0);
  const bool keep = inference.node().flag("keep_dims");
  const auto axes = inference.knownValues(1);
  if (!axes || !input.hasRank()) return inference.set(keep ? Shape::ofRank(input.rank()) : Shape());
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool reduced =
        std::ranges::any_of(*axes, [&](Dim named) { return input.resolveAxis(named) == axis; });
    if (!reduced || keep) dims.push_back(reduced ? 1 : input[axis]);
  }
  inference.set(dims);
  reduceValues(inference);
}

void argMax(Inference& inference) {
  const Shape& input = inference.shape(0);
  const auto axis = input.resolveAxis(inference.scalar(1));
  inference.set(axis ? joined(part(input, 0, *axis), part(input, *axis + 1))
                     : Shape::ofRank(input.rank() - 1));
}

void matMul(Inference& inference) {
  inference.set({inference.shape(0)[inference.node().flag("transpose_a") ? 1 : 0],
                 inference.shape(1)[inference.node().flag("transpose_b") ? 0 : 1]});
}

void batchMatMul(Inference& inference) {
  inference.set(joined(broadcast(part(inference.shape(0), 0, -2), part(inference.shape(1), 0, -2)),
                       {inference.shape(0)[inference.node().flag("adj_x") ? -1 : -2],
                        inference.shape(1)[inference.node().flag("adj_y") ? -2 : -1]}));
}

void range(Inference& inference) {
  const Dim start = inference.scalar(0);
  const Dim step = inference.scalar(2);
  const Dim span = subtract(inference.scalar(1), start);
  const Dim count =
      step > 0 ? ceilDivide(span, step) : ceilDivide(subtract(0, span), subtract(0, step));
  inference.set({count});
  if (count < 0 || count > kMaxTrackedValues) return;
  Dims values(count);
  for (Dim i = 0; i < count; ++i) values[i] = add(start, multiply(i, step));
  inference.setValues(std::move(values));
}

void topK(Inference& inference) {
  inference.setAll(inference.shape(0).with(
      -1, inference.inputCount() > 1 ? inference.scalar(1) : inference.node().integer("k")));
}

void segmentReduce(Inference& inference) { inference.set(inference.shape(0).with(0, kUnknown)); }

void unsortedSegmentReduce(Inference& inference) {
  if (inference.shape(1).hasRank())
    inference.set(
        joined({inference.scalar(2)}, part(inference.shape(0), inference.shape(1).rank())));
}

}  // namespace grapnel::shapes
