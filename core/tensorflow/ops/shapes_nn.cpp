#include "core/ops/families.h"
#include "core/tensorflow/ops/meanings.h"
#include "core/tensorflow/ops/shape_rules.h"
#include "names/tensorflow.h"

namespace grapnel::shapes {
namespace {

Dim channelsOf(const Inference& inference, int input) {
  return inference.shape(input)[inference.node().dataFormat() == Layout::ChannelsFirst ? 1 : -1];
}

// A batch norm's vectors are as long as any of its vector inputs, or as its data's channels.
Shape channelVector(const Inference& inference, int firstVector, int vectors) {
  Shape vector{channelsOf(inference, 0)};
  for (int i = firstVector; i < firstVector + vectors; ++i)
    vector = unify(vector, inference.shape(i));
  return vector;
}

Shape withChannels(const Inference& inference, const Shape& data, Dim channels) {
  const Shape ranked =
      data.hasRank() ? data : Shape::ofRank(std::ssize(inference.node().formatName()));
  return ranked.with(channelAxis(inference.node().dataFormat(), ranked.rank()), channels);
}

}  // namespace

void pool(Inference& inference) {
  inferMeaning(inference);
  const Shape pooled = inference.output().shape;
  if (!pooled.hasRank()) return;
  const auto [size, stride] = windowAcrossChannels({inference.graph(), inference.node()});
  const int axis = channelAxis(inference.node().dataFormat(), pooled.rank());
  const Dim reach = inference.node().text(attr::padding) == "SAME" ? 0 : subtract(size, 1);
  const Dim channels = ceilDivide(subtract(pooled[axis], reach), stride);
  if (channels == pooled[axis]) return;
  inference.output().presumption = {};
  inference.set(pooled.with(axis, channels));
}

void batchNorm(Inference& inference) {
  // In training, the mean and the variance may be empty.
  const Shape vector =
      channelVector(inference, 1, inference.node().flag(attr::is_training) ? 2 : 4);
  inference.set(withChannels(inference, inference.shape(0), vector[0]));
  for (int i = 1; i <= 4; ++i) inference.set(i, vector);
}

void batchNormGradient(Inference& inference) {
  const Shape vector = channelVector(inference, 2, 1);
  const Shape data =
      withChannels(inference, unify(inference.shape(0), inference.shape(1)), vector[0]);
  inference.set(data);
  for (int i = 1; i <= 4; ++i) inference.set(i, i <= 2 ? vector : Shape{0});
  if (inference.node().integerOr(attr::num_side_inputs, 0) > 0) inference.set(5, data);
}

void biasGradient(Inference& inference) { inference.set({channelsOf(inference, 0)}); }

void crossEntropy(Inference& inference) {
  const Shape labels =
      inference.shape(1).rank() == 2 ? inference.shape(1) : Shape{inference.shape(1)[0], kUnknown};
  const Shape logits = unify(unify(Shape::ofRank(2), inference.shape(0)), labels);
  inference.set({logits[0]});
  inference.set(1, logits);
}

void inTopK(Inference& inference) {
  inference.set(unify({inference.shape(0)[0]}, inference.shape(1)));
}

void cropAndResize(Inference& inference) {
  const Shape size = inference.shapeFromValues(3);
  inference.set({unify({inference.shape(1)[0]}, inference.shape(2))[0], size[0], size[1],
                 inference.shape(0)[3]});
}

void imagePatches(Inference& inference) {
  inferMeaning(inference);
  const Shape pooled = inference.output().shape;
  inference.set(pooled.with(
      3, multiply(pooled[3], product(inference.node().attributeOr(attr::ksizes, Dims())))));
}

}  // namespace grapnel::shapes
