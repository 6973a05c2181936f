#include <algorithm>
#include <map>

#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

// The integer ops with which graphs compute shapes.
Calculation arithmeticOf(std::string_view op) {
  static const std::map<std::string_view, Calculation> kByOp = {
      {"Add", add},         {"AddV2", add},    {"Sum", add},
      {"Sub", subtract},    {"Mul", multiply}, {"Prod", multiply},
      {"Maximum", larger},  {"Max", larger},   {"FloorDiv", floorDivide},
      {"Minimum", smaller}, {"Min", smaller},  {"FloorMod", floorModulo}};
  const auto found = kByOp.find(op);
  return found == kByOp.end() ? nullptr : found->second;
}

}  // namespace

void broadcasting(Inference& inference) {
  Shape shape = inference.shape(0);
  // The inputs that follow a quantized op's operands are scalars.
  for (int i = 1; i < inference.inputCount(); ++i) shape = broadcast(shape, inference.shape(i));
  inference.set(shape);
  if (inference.input(0).values || inference.input(1).values)
    combineValues(inference, arithmeticOf(inference.node().op->name));
}

void cast(Inference& inference) {
  inference.set(inference.shape(0));
  if (inference.output().dtype != DType::Bool) inference.setValues(inference.input(0).values);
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
  inference.set(
      reduced(inference.shape(0), inference.knownValues(1), inference.node().flag("keep_dims")));
  if (inference.knownValues(1)) reduceValues(inference, arithmeticOf(inference.node().op->name));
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
