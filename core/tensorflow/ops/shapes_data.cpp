// The ops on plain tensors that only TensorFlow has: their shape rules, and then their rows.
#include <algorithm>

#include "core/ops/families.h"
#include "core/tensorflow/ops/meanings.h"
#include "core/tensorflow/ops/table.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace shapes {
namespace {

// For each letter of `to`, where it stands in `from`.
std::optional<Dims> permutationBetween(const std::string& from, const std::string& to) {
  Dims axes;
  for (const char letter : to) axes.push_back(static_cast<Dim>(from.find(letter)));
  return from.size() == to.size() && isPermutation(axes) ? std::optional(axes) : std::nullopt;
}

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

void shapeOf(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) {
    inference.set(i, {inference.shape(i).rank()});
    if (inference.shape(i).hasRank()) inference.output(i).values = inference.shape(i).dims();
  }
}

void invertPermutation(Inference& inference) {
  inference.set(unify({kUnknown}, inference.shape(0)));
  const auto axes = inference.knownValues(0);
  if (axes && isPermutation(*axes)) inference.setValues(inverseOf(*axes));
}

void permuteVector(Inference& inference) {
  inference.set(inference.shape(0));
  const auto& values = inference.input(0).values;
  const auto axes = permutationBetween(inference.node().text(attr::src_format),
                                       inference.node().text(attr::dst_format));
  if (!values || !axes) return;
  const int width = inference.shape(0).rank() == 2 ? 2 : 1;
  if (values->size() == axes->size() * width)
    return inference.setValues(permuted(*values, *axes, width));
  // A vector of the spatial dimensions alone: both layouts have those in one order.
  if (parseLayout(inference.node().text(attr::src_format)) != Layout::Unknown &&
      parseLayout(inference.node().text(attr::dst_format)) != Layout::Unknown)
    inference.setValues(values);
}

void mapAxes(Inference& inference) {
  inference.set(inference.shape(0));
  auto values = inference.input(0).values;
  const auto axes = permutationBetween(inference.node().text(attr::dst_format),
                                       inference.node().text(attr::src_format));
  if (!values || !axes) return;
  for (Dim& axis : *values) axis = Shape(*axes)[axis];
  inference.setValues(std::move(values));
}

void unpad(Inference& inference) {
  const Shape x = unify(inference.shape(0), Shape::ofRank(inference.shape(1)[0]));
  const Dims pads = inference.values(1).value_or(Dims());
  Dims dims = x.dims();
  for (Dim i = 0; i < std::ssize(dims); ++i)
    dims[i] = subtract(dims[i], add(valueAt(pads, 2 * i), valueAt(pads, 2 * i + 1)));
  if (x.hasRank()) inference.set(dims);
}

void reductionAxesOfBroadcast(Inference& inference) {
  inference.setAll({kUnknown});
  const auto a = inference.knownValues(0);
  const auto b = inference.knownValues(1);
  if (!a || !b) return;
  const Dim rank = std::max(std::ssize(*a), std::ssize(*b));
  for (int side = 0; side < 2; ++side) {
    const Shape own = side == 0 ? *a : *b;
    Dims axes;
    for (Dim axis = 0; axis < rank && *a != *b; ++axis)
      if (rank - axis > own.rank() || own[axis - rank] == 1) axes.push_back(axis);
    inference.set(side, {std::ssize(axes)});
    inference.output(side).values = axes;
  }
}

void bitcast(Inference& inference) {
  const auto from = static_cast<Dim>(byteSize(inference.input(0).dtype));
  const auto to = static_cast<Dim>(byteSize(inference.output().dtype));
  if (from == 0 || to == 0) return;
  if (from == to) return inference.set(inference.shape(0));
  inference.set(from > to ? joined(inference.shape(0), {from / to})
                          : part(inference.shape(0), 0, -1));
}

void segmentReduce(Inference& inference) { inference.set(inference.shape(0).with(0, kUnknown)); }

void unsortedSegmentReduce(Inference& inference) {
  if (inference.shape(1).hasRank())
    inference.set(
        joined({inference.scalar(2)}, part(inference.shape(0), inference.shape(1).rank())));
}

void concatOffset(Inference& inference) {
  Dim offset = 0;
  for (int i = 0; i < inference.outputCount(); ++i) {
    inference.set(i, inference.shape(i + 1));
    const Shape piece = inference.shapeFromValues(i + 1);
    if (const auto axis = piece.resolveAxis(inference.scalar(0))) {
      Dims offsets(piece.rank(), 0);
      offsets[*axis] = offset;
      inference.output(i).values = offsets;
    }
    offset = add(offset, piece[inference.scalar(0)]);
  }
}

void dynamicStitch(Inference& inference) {
  const int count = inference.inputCount() / 2;
  Shape item;
  for (int i = 0; i < count; ++i)
    if (inference.shape(i).hasRank())
      item = unify(item, part(inference.shape(count + i), inference.shape(i).rank()));
  const auto indices = chainedValues(inference, std::span(inference.node().inputs).first(count));
  const bool known = indices && allKnown(*indices) && !indices->empty();
  const Dim length = known ? add(std::ranges::max(*indices), 1) : kUnknown;
  inference.set(joined({length}, item));

  const auto data = chainedValues(inference, std::span(inference.node().inputs).last(count));
  if (!known || !data || data->size() != indices->size()) return;
  if (length > kMaxTrackedValues || std::ranges::min(*indices) < 0) return;
  Dims values(length, kUnknown);
  for (std::size_t i = 0; i < data->size(); ++i) values[(*indices)[i]] = (*data)[i];
  inference.setValues(std::move(values));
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

void imagePatches(Inference& inference) {
  inferMeaning(inference);
  const Shape pooled = inference.output().shape;
  inference.set(pooled.with(
      3, multiply(pooled[3], product(inference.node().attributeOr(attr::ksizes, Dims())))));
}

}  // namespace shapes

std::span<const OpRow> rows::dataRows() {
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::FusedBatchNormGrad, op::FusedBatchNormGradV2, op::FusedBatchNormGradV3}, Normalization,
      own(batchNormGradient), sensitive(FourAndFive, {Data, Data})},
    {{op::_FusedBatchNormGradEx}, Normalization, own(batchNormGradient), sensitive(None, {Data,
      Data, Unaffected, Unaffected, Unaffected, Unaffected, Unaffected, Data}, {Data, Unaffected,
      Unaffected, Unaffected, Unaffected, Data})},
    {{op::BiasAddGrad}, Reduction, own(biasGradient), sensitive(FourAndFive, {Data}, {},
      Form::Bias)},
    {{op::Bitcast}, Arithmetic, own(bitcast), anyLayout(FourAndFive)},
    {{op::SegmentMax, op::SegmentMean, op::SegmentMin, op::SegmentProd, op::SegmentSum,
      op::SparseSegmentMean, op::SparseSegmentSqrtN, op::SparseSegmentSum}, Reduction,
      own(segmentReduce)},
    {{op::UnsortedSegmentMax, op::UnsortedSegmentMin, op::UnsortedSegmentProd,
      op::UnsortedSegmentSum}, Reduction, own(unsortedSegmentReduce)},
    {{op::DataFormatVecPermute}, Transpose, own(permuteVector)},
    {{op::DataFormatDimMap}, Transpose, own(mapAxes)},
    {{op::ShapeN}, Reshaping, own(shapeOf), anyLayout(FourAndFive, {Data}, {Vector},
      Form::Parallel)},
    {{op::ConcatOffset}, Reshaping, own(concatOffset)},
    {{op::MirrorPadGrad}, Reshaping, own(unpad), anyLayout(Four, {Data, Paddings})},
    {{op::DynamicStitch, op::ParallelDynamicStitch}, Reshaping, own(dynamicStitch)},
    {{op::InvertPermutation}, Reshaping, own(invertPermutation)},
    {{op::BroadcastGradientArgs}, Reshaping, own(reductionAxesOfBroadcast)},
    {{op::CropAndResize}, Reshaping, own(cropAndResize), onlyIn(kNhwc)},
    {{op::SoftmaxCrossEntropyWithLogits, op::SparseSoftmaxCrossEntropyWithLogits}, Training,
      own(crossEntropy)},
    {{op::InTopK, op::InTopKV2}, Training, own(inTopK)},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel
