#include <algorithm>

#include "core/tensorflow/ops/shape_rules.h"
#include "core/tensorflow/ops/strided_slice.h"

namespace grapnel::shapes {

void concat(Inference& inference) {
  const bool axisFirst = inference.node().is("Concat");
  const int count = inference.inputCount() - 1;
  concatenate(inference, axisFirst ? 1 : 0, count, inference.scalar(axisFirst ? 0 : count));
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

void pack(Inference& inference) {
  sameAsAll(inference);
  const Shape item = inference.output().shape;
  const auto axis = joined(item, {1}).resolveAxis(inference.node().integer("axis"));
  if (!axis) return inference.set(Shape());
  inference.set(joined(joined(part(item, 0, *axis), {inference.inputCount()}), part(item, *axis)));
  if (axis == 0) inference.setValues(chainedValues(inference, 0, inference.inputCount()));
}

void unpack(Inference& inference) {
  const auto axis = inference.shape(0).resolveAxis(inference.node().integer("axis"));
  if (!axis) return;
  inference.setAll(joined(part(inference.shape(0), 0, *axis), part(inference.shape(0), *axis + 1)));
  const auto& values = inference.input(0).values;
  for (int i = 0; values && inference.shape(0).rank() == 1 && i < inference.outputCount(); ++i)
    inference.output(i).values = Dims{valueAt(*values, i)};
}

void split(Inference& inference) {
  const Dim axis = inference.scalar(0);
  inference.setAll(inference.shape(1).with(
      axis, floorDivide(inference.shape(1)[axis], inference.outputCount())));
}

void splitBySizes(Inference& inference) {
  const Dim axis = inference.scalar(2);
  const Dims sizes = inference.values(1).value_or(Dims());
  Dim rest = inference.shape(0)[axis];
  for (const Dim size : sizes) rest = size == -1 ? rest : subtract(rest, size);
  for (int i = 0; i < inference.outputCount(); ++i)
    inference.set(
        i, inference.shape(0).with(axis, valueAt(sizes, i) == -1 ? rest : valueAt(sizes, i)));
}

void slice(Inference& inference) {
  const Dims begin = inference.values(1).value_or(Dims());
  auto dims = inference.values(2);
  if (!dims) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  for (Dim i = 0; i < std::ssize(*dims); ++i)
    if ((*dims)[i] == -1) (*dims)[i] = subtract(inference.shape(0)[i], valueAt(begin, i));
  inference.set(*dims);
  takeValues(inference, {valueAt(begin, 0), 1, valueAt(*dims, 0)});
}

void stridedSlice(Inference& inference) {
  const auto strides = inference.values(3);
  if (!strides) return;
  const Dims unknown(strides->size(), kUnknown);
  const auto slice = resolveStridedSlice(inference.node(), inference.shape(0),
                                         inference.values(1).value_or(unknown),
                                         inference.values(2).value_or(unknown), *strides);
  if (!slice) return;
  inference.set(slice->shape);
  if (slice->ranges.size() == 1) takeValues(inference, slice->ranges[0]);
}

void gather(Inference& inference) {
  inference.set(gathered(inference.shape(0), inference.shape(1),
                         inference.inputCount() > 2 ? inference.scalar(2) : 0,
                         inference.node().integer("batch_dims")));
  const auto& values = inference.input(0).values;
  auto taken = inference.input(1).values;
  if (!values || !taken || inference.shape(0).rank() != 1) return;
  for (Dim& index : *taken) index = valueAt(*values, index);
  inference.setValues(std::move(taken));
}

void gatherNd(Inference& inference) {
  const Dim depth = inference.shape(1)[-1];
  if (isKnown(depth))
    inference.set(joined(part(inference.shape(1), 0, -1), part(inference.shape(0), depth)));
}

void dynamicStitch(Inference& inference) {
  const int count = inference.inputCount() / 2;
  Shape item;
  for (int i = 0; i < count; ++i)
    if (inference.shape(i).hasRank())
      item = unify(item, part(inference.shape(count + i), inference.shape(i).rank()));
  const auto indices = chainedValues(inference, 0, count);
  const bool known = indices && allKnown(*indices) && !indices->empty();
  const Dim length = known ? add(std::ranges::max(*indices), 1) : kUnknown;
  inference.set(joined({length}, item));

  const auto data = chainedValues(inference, count, count);
  if (!known || !data || data->size() != indices->size()) return;
  if (length > kMaxTrackedValues || std::ranges::min(*indices) < 0) return;
  Dims values(length, kUnknown);
  for (std::size_t i = 0; i < data->size(); ++i) values[(*indices)[i]] = (*data)[i];
  inference.setValues(std::move(values));
}

void where(Inference& inference) { inference.set({kUnknown, inference.shape(0).rank()}); }

}  // namespace grapnel::shapes
