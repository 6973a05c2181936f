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

void combineValues(Inference& at) {
  const auto a = at.values(0);
  const auto b = at.values(1);
  const Arithmetic arithmetic = arithmeticOf(at.node().op->name);
  if (!arithmetic || !a || !b || a->empty() || b->empty()) return;
  if (at.shape(0) != at.shape(1) && a->size() != 1 && b->size() != 1) return;
  Dims result(std::max(a->size(), b->size()));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = arithmetic((*a)[i % a->size()], (*b)[i % b->size()]);
  at.setValues(std::move(result));
}

void reduceValues(Inference& at) {
  const auto& values = at.input(0).values;
  const Arithmetic arithmetic = arithmeticOf(at.node().op->name);
  if (!arithmetic || !values || values->empty()) return;
  Dim result = values->front();
  for (std::size_t i = 1; i < values->size(); ++i) result = arithmetic(result, (*values)[i]);
  at.setValues(Dims{result});
}

}  // namespace

void scalars(Inference& at) { at.setAll(Shape::scalar()); }

void unchanged(Inference& at) { at.forward(0, 0); }

void sameAsAll(Inference& at) {
  Shape shape;
  for (int i = 0; i < at.inputCount(); ++i) shape = unify(shape, at.shape(i));
  at.set(shape);
}

void broadcasting(Inference& at) {
  Shape shape = at.shape(0);
  // The inputs that follow a quantized op's operands are scalars.
  for (int i = 1; i < at.inputCount(); ++i) shape = broadcast(shape, at.shape(i));
  at.set(shape);
  if (at.input(0).values || at.input(1).values) combineValues(at);
}

void cast(Inference& at) {
  at.set(at.shape(0));
  at.setValues(at.input(0).values);
}

void bitcast(Inference& at) {
  const auto from = static_cast<Dim>(byteSize(at.input(0).dtype));
  const auto to = static_cast<Dim>(byteSize(at.output().dtype));
  if (from == 0 || to == 0) return;
  if (from == to) return at.set(at.shape(0));
  at.set(from > to ? joined(at.shape(0), {from / to}) : part(at.shape(0), 0, -1));
}

void select(Inference& at) {
  const Shape branches = unify(at.shape(1), at.shape(2));
  at.set(at.shape(0).rank() > 1 ? unify(branches, at.shape(0)) : branches);
}

void reduce(Inference& at) {
  const Shape& input = at.shape(0);
  const bool keep = at.node().flag("keep_dims");
  const auto axes = at.knownValues(1);
  if (!axes || !input.hasRank()) return at.set(keep ? Shape::ofRank(input.rank()) : Shape());
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool reduced =
        std::ranges::any_of(*axes, [&](Dim named) { return input.resolveAxis(named) == axis; });
    if (!reduced || keep) dims.push_back(reduced ? 1 : input[axis]);
  }
  at.set(dims);
  reduceValues(at);
}

void argMax(Inference& at) {
  const Shape& input = at.shape(0);
  const auto axis = input.resolveAxis(at.scalar(1));
  at.set(axis ? joined(part(input, 0, *axis), part(input, *axis + 1))
              : Shape::ofRank(input.rank() - 1));
}

void matMul(Inference& at) {
  at.set({at.shape(0)[at.node().flag("transpose_a") ? 1 : 0],
          at.shape(1)[at.node().flag("transpose_b") ? 0 : 1]});
}

void batchMatMul(Inference& at) {
  at.set(joined(broadcast(part(at.shape(0), 0, -2), part(at.shape(1), 0, -2)),
                {at.shape(0)[at.node().flag("adj_x") ? -1 : -2],
                 at.shape(1)[at.node().flag("adj_y") ? -2 : -1]}));
}

void range(Inference& at) {
  const Dim start = at.scalar(0);
  const Dim step = at.scalar(2);
  const Dim span = subtract(at.scalar(1), start);
  const Dim count =
      step > 0 ? ceilDivide(span, step) : ceilDivide(subtract(0, span), subtract(0, step));
  at.set({count});
  if (count < 0 || count > kMaxTrackedValues) return;
  Dims values(count);
  for (Dim i = 0; i < count; ++i) values[i] = add(start, multiply(i, step));
  at.setValues(std::move(values));
}

void topK(Inference& at) {
  at.setAll(at.shape(0).with(-1, at.inputCount() > 1 ? at.scalar(1) : at.node().integer("k")));
}

void segmentReduce(Inference& at) { at.set(at.shape(0).with(0, kUnknown)); }

void unsortedSegmentReduce(Inference& at) {
  if (at.shape(1).hasRank()) at.set(joined({at.scalar(2)}, part(at.shape(0), at.shape(1).rank())));
}

}  // namespace grapnel::shapes
