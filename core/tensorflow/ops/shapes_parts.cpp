#include <algorithm>

#include "core/tensorflow/ops/shape_rules.h"
#include "core/tensorflow/ops/strided_slice.h"

namespace grapnel::shapes {
namespace {

std::optional<Dims> chainedValues(const Inference& at, int first, int count) {
  if (count > kMaxTrackedValues) return std::nullopt;
  Dims all;
  for (int i = first; i < first + count; ++i) {
    const auto values = at.values(i);
    if (!values) return std::nullopt;
    all.insert(all.end(), values->begin(), values->end());
  }
  return all;
}

Dim valueAt(const Dims& values, Dim index) {
  return index >= 0 && index < std::ssize(values) ? values[index] : kUnknown;
}

void takeValues(Inference& at, const SliceRange& range) {
  const auto& values = at.input(0).values;
  if (!values || at.shape(0).rank() != 1 || range.count < 0 || range.count > kMaxTrackedValues)
    return;
  Dims taken(range.count);
  for (Dim i = 0; i < range.count; ++i)
    taken[i] = valueAt(*values, add(range.start, multiply(i, range.stride)));
  at.setValues(std::move(taken));
}

}  // namespace

Shape gathered(const Shape& values, const Shape& indices, Dim axis, Dim batchDims) {
  const auto index = values.resolveAxis(axis);
  if (!index) return Shape::ofRank(joined(part(values, 1), part(indices, batchDims)).rank());
  return joined(joined(part(values, 0, *index), part(indices, batchDims)),
                part(values, *index + 1));
}

void concat(Inference& at) {
  const bool axisFirst = at.node().is("Concat");
  const int first = axisFirst ? 1 : 0;
  const int count = at.inputCount() - 1;
  const Dim axis = at.scalar(axisFirst ? 0 : count);
  Shape shape;
  Dim length = 0;
  for (int i = first; i < first + count; ++i) {
    shape = unify(shape, at.shape(i).with(axis, kUnknown));
    length = add(length, at.shape(i)[axis]);
  }
  at.set(shape.with(axis, length));
  if (shape.resolveAxis(axis) == 0) at.setValues(chainedValues(at, first, count));
}

void concatOffset(Inference& at) {
  Dim offset = 0;
  for (int i = 0; i < at.outputCount(); ++i) {
    at.set(i, at.shape(i + 1));
    const Shape piece = at.shapeFromValues(i + 1);
    if (const auto axis = piece.resolveAxis(at.scalar(0))) {
      Dims offsets(piece.rank(), 0);
      offsets[*axis] = offset;
      at.output(i).values = offsets;
    }
    offset = add(offset, piece[at.scalar(0)]);
  }
}

void pack(Inference& at) {
  sameAsAll(at);
  const Shape item = at.output().shape;
  const auto axis = joined(item, {1}).resolveAxis(at.node().integer("axis"));
  if (!axis) return at.set(Shape());
  at.set(joined(joined(part(item, 0, *axis), {at.inputCount()}), part(item, *axis)));
  if (axis == 0) at.setValues(chainedValues(at, 0, at.inputCount()));
}

void unpack(Inference& at) {
  const auto axis = at.shape(0).resolveAxis(at.node().integer("axis"));
  if (!axis) return;
  at.setAll(joined(part(at.shape(0), 0, *axis), part(at.shape(0), *axis + 1)));
  const auto& values = at.input(0).values;
  for (int i = 0; values && at.shape(0).rank() == 1 && i < at.outputCount(); ++i)
    at.output(i).values = Dims{valueAt(*values, i)};
}

void split(Inference& at) {
  const Dim axis = at.scalar(0);
  at.setAll(at.shape(1).with(axis, floorDivide(at.shape(1)[axis], at.outputCount())));
}

void splitBySizes(Inference& at) {
  const Dim axis = at.scalar(2);
  const Dims sizes = at.values(1).value_or(Dims());
  Dim rest = at.shape(0)[axis];
  for (const Dim size : sizes) rest = size == -1 ? rest : subtract(rest, size);
  for (int i = 0; i < at.outputCount(); ++i)
    at.set(i, at.shape(0).with(axis, valueAt(sizes, i) == -1 ? rest : valueAt(sizes, i)));
}

void slice(Inference& at) {
  const Dims begin = at.values(1).value_or(Dims());
  auto dims = at.values(2);
  if (!dims) return at.set(Shape::ofRank(at.shape(0).rank()));
  for (Dim i = 0; i < std::ssize(*dims); ++i)
    if ((*dims)[i] == -1) (*dims)[i] = subtract(at.shape(0)[i], valueAt(begin, i));
  at.set(*dims);
  takeValues(at, {valueAt(begin, 0), 1, valueAt(*dims, 0)});
}

void stridedSlice(Inference& at) {
  const auto strides = at.values(3);
  if (!strides) return;
  const Dims unknown(strides->size(), kUnknown);
  const auto slice = resolveStridedSlice(at.node(), at.shape(0), at.values(1).value_or(unknown),
                                         at.values(2).value_or(unknown), *strides);
  if (!slice) return;
  at.set(slice->shape);
  if (slice->ranges.size() == 1) takeValues(at, slice->ranges[0]);
}

void gather(Inference& at) {
  at.set(gathered(at.shape(0), at.shape(1), at.inputCount() > 2 ? at.scalar(2) : 0,
                  at.node().integer("batch_dims")));
  const auto& values = at.input(0).values;
  auto taken = at.input(1).values;
  if (!values || !taken || at.shape(0).rank() != 1) return;
  for (Dim& index : *taken) index = valueAt(*values, index);
  at.setValues(std::move(taken));
}

void gatherNd(Inference& at) {
  const Dim depth = at.shape(1)[-1];
  if (isKnown(depth)) at.set(joined(part(at.shape(1), 0, -1), part(at.shape(0), depth)));
}

void dynamicStitch(Inference& at) {
  const int count = at.inputCount() / 2;
  Shape item;
  for (int i = 0; i < count; ++i)
    if (at.shape(i).hasRank()) item = unify(item, part(at.shape(count + i), at.shape(i).rank()));
  const auto indices = chainedValues(at, 0, count);
  const bool known = indices && allKnown(*indices) && !indices->empty();
  const Dim length = known ? add(std::ranges::max(*indices), 1) : kUnknown;
  at.set(joined({length}, item));

  const auto data = chainedValues(at, count, count);
  if (!known || !data || data->size() != indices->size()) return;
  if (length > kMaxTrackedValues || std::ranges::min(*indices) < 0) return;
  Dims values(length, kUnknown);
  for (std::size_t i = 0; i < data->size(); ++i) values[(*indices)[i]] = (*data)[i];
  at.setValues(std::move(values));
}

void where(Inference& at) { at.set({kUnknown, at.shape(0).rank()}); }

}  // namespace grapnel::shapes
