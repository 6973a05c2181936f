#pragma once

#include "core/ops/meaning.h"

namespace grapnel {

// What a reader sees: a node, and what is known of its inputs. A reader declines by failing with
// the reason, as these do where the node lacks what they ask for.
struct Reading {
  const Graph& graph;
  const Node& node;

  // False for an optional input that is left out.
  bool has(int index) const;
  Port input(int index) const;
  std::optional<Port> optional(int index) const;
  std::vector<Port> inputs(int first, int count) const;
  const Shape& shape(int index) const { return graph.inputType(node, index).shape; }
  int outputCount() const;

  Integers integers(int index) const;
  Integers integers(AttributeName name) const { return {node.integers(name), {}, {name}}; }
  Axis axis(int index) const;
  Axis axis(AttributeName name) const { return {node.integer(name), {name}}; }
  Value value(int index) const;
  double real(AttributeName name) const { return node.attribute<float>(name); }
};

// The readers of ops that have no attributes, and whose inputs come in one order in each format
// that has such an op.
namespace readers {

// With the op's own function.
Meaning elementwise(const Reading& at);
Meaning onAlikeOperands(const Reading& at);
Meaning relu6(const Reading& at);
Meaning select(const Reading& at);
Meaning selectAlongBatch(const Reading& at);
Meaning matMul(const Reading& at);
Meaning argMax(const Reading& at);
Meaning argMin(const Reading& at);
Meaning topK(const Reading& at);
Meaning logSoftmax(const Reading& at);

Meaning reshape(const Reading& at);
Meaning unsqueeze(const Reading& at);
Meaning transpose(const Reading& at);
Meaning spaceToBatch(const Reading& at);
Meaning batchToSpace(const Reading& at);

template <meaning::Measure::Gives kGives>
Meaning measure(const Reading& at) {
  return meaning::Measure{.x = at.input(0), .gives = kGives, .to = at.node.output().dtype};
}
Meaning range(const Reading& at);
Meaning fill(const Reading& at);
Meaning zerosLike(const Reading& at);
Meaning onesLike(const Reading& at);
Meaning broadcastTo(const Reading& at);
Meaning tile(const Reading& at);

Meaning splitEqually(const Reading& at);
Meaning splitBySizes(const Reading& at);
Meaning slice(const Reading& at);
Meaning reverse(const Reading& at);
Meaning pad(const Reading& at);
Meaning gatherNd(const Reading& at);
Meaning nonZero(const Reading& at);

// These take what the attributes say.
Meaning mirrorPad(const Reading& at, bool repeatsEdge);
Meaning resizeImages(const Reading& at, cpu::Sampling sampling);
Meaning oneHot(const Reading& at, Dim axis);
Meaning sparseToDense(const Reading& at, bool needsSortedIndices);

// Each has a bit for each item of a strided slice's begin, end and strides.
struct SliceMasks {
  Dim begin = 0;
  Dim end = 0;
  Dim ellipsis = 0;
  Dim newAxis = 0;
  Dim shrink = 0;
};
meaning::Slice stridedSlice(const Reading& at, const Shape& x, const SliceMasks& masks);

}  // namespace readers
}  // namespace grapnel
