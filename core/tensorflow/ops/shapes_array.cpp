#include <algorithm>
#include <functional>

#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel::shapes {
namespace {

void padBy(Inference& inference, Dim (*apply)(Dim, Dim)) {
  const Shape input =
      inference.shape(0).hasRank() ? inference.shape(0) : Shape::ofRank(inference.shape(1)[0]);
  const auto pads = inference.values(1);
  if (!pads || std::ssize(*pads) != Dim{2} * input.rank())
    return inference.set(Shape::ofRank(input.rank()));
  Dims dims = input.dims();
  for (std::size_t i = 0; i < dims.size(); ++i)
    dims[i] = apply(dims[i], add((*pads)[2 * i], (*pads)[2 * i + 1]));
  inference.set(dims);
}

// For each letter of `to`, where it stands in `from`.
std::optional<Dims> permutationBetween(const std::string& from, const std::string& to) {
  Dims axes;
  for (const char letter : to) axes.push_back(static_cast<Dim>(from.find(letter)));
  return from.size() == to.size() && isPermutation(axes) ? std::optional(axes) : std::nullopt;
}

}  // namespace

void shapeOf(Inference& inference) {
  for (int i = 0; i < inference.outputCount(); ++i) {
    inference.set(i, {inference.shape(i).rank()});
    if (inference.shape(i).hasRank()) inference.output(i).values = inference.shape(i).dims();
  }
}

void rankOf(Inference& inference) {
  scalars(inference);
  if (inference.shape(0).hasRank()) inference.setValues(Dims{inference.shape(0).rank()});
}

void fill(Inference& inference) {
  inference.set(inference.shapeFromValues(0));
  const Dim count = inference.output().shape.elements();
  if (count >= 0 && count <= kMaxTrackedValues)
    inference.setValues(Dims(count, inference.scalar(1)));
}

void reshape(Inference& inference) {
  if (const auto dims = inference.values(1)) inference.set(reshaped(inference.shape(0), *dims));
  inference.setValues(inference.input(0).values);
}

void expandDims(Inference& inference) {
  const Shape& input = inference.shape(0);
  const Shape wider = joined(input, {1});
  const auto axis = wider.resolveAxis(inference.scalar(1));
  if (!axis) return inference.set(Shape::ofRank(wider.rank()));
  inference.set(joined(joined(part(input, 0, *axis), {1}), part(input, *axis)));
  inference.setValues(inference.input(0).values);
}

void squeeze(Inference& inference) {
  const Shape& input = inference.shape(0);
  const Dims& named = inference.node().integers("squeeze_dims");
  if (!input.hasRank() || (named.empty() && !input.isComplete())) return;
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto isThis = [&](Dim other) { return input.resolveAxis(other) == axis; };
    if (named.empty() ? input[axis] != 1 : std::ranges::none_of(named, isThis))
      dims.push_back(input[axis]);
  }
  inference.set(dims);
  inference.setValues(inference.input(0).values);
}

void transpose(Inference& inference) {
  auto dims = inference.values(1);
  if (!dims) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  for (Dim& dim : *dims) dim = inference.shape(0)[dim];
  inference.set(*dims);
}

void invertPermutation(Inference& inference) {
  inference.set(unify({kUnknown}, inference.shape(0)));
  const auto axes = inference.knownValues(0);
  if (!axes || !isPermutation(*axes)) return;
  Dims inverse(axes->size());
  for (Dim i = 0; i < std::ssize(inverse); ++i) inverse[(*axes)[i]] = i;
  inference.setValues(std::move(inverse));
}

void permuteVector(Inference& inference) {
  inference.set(inference.shape(0));
  const auto& values = inference.input(0).values;
  const auto axes =
      permutationBetween(inference.node().text("src_format"), inference.node().text("dst_format"));
  if (!values || !axes) return;
  const int width = inference.shape(0).rank() == 2 ? 2 : 1;
  if (values->size() == axes->size() * width)
    return inference.setValues(permuted(*values, *axes, width));
  // A vector of the spatial dimensions alone: both layouts have those in one order.
  if (parseLayout(inference.node().text("src_format")) != Layout::Unknown &&
      parseLayout(inference.node().text("dst_format")) != Layout::Unknown)
    inference.setValues(values);
}

void mapAxes(Inference& inference) {
  inference.set(inference.shape(0));
  auto values = inference.input(0).values;
  const auto axes =
      permutationBetween(inference.node().text("dst_format"), inference.node().text("src_format"));
  if (!values || !axes) return;
  for (Dim& axis : *values) axis = Shape(*axes)[axis];
  inference.setValues(std::move(values));
}

void pad(Inference& inference) { padBy(inference, add); }

void unpad(Inference& inference) { padBy(inference, subtract); }

void tile(Inference& inference) {
  auto dims = inference.values(1);
  if (!dims) return inference.set(Shape::ofRank(inference.shape(0).rank()));
  for (Dim i = 0; i < std::ssize(*dims); ++i)
    (*dims)[i] = multiply((*dims)[i], inference.shape(0)[i]);
  inference.set(*dims);
}

void oneHot(Inference& inference) {
  const Dim axis =
      inference.node().integer("axis") < 0 ? kMaxRank : inference.node().integer("axis");
  inference.set(joined(joined(part(inference.shape(0), 0, axis), {inference.scalar(1)}),
                       part(inference.shape(0), axis)));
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

}  // namespace grapnel::shapes
