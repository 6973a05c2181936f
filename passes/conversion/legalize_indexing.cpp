// Gathers, scatters and the ops that give indices, in the plainest ops that do so.
#include "core/runtime/constant_values.h"
#include "kernels/reference/positions.h"
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

struct Box {
  Dims first;
  Dims sizes;
};

// Unset unless the coordinates go through a box, in row-major order.
std::optional<Box> boxNamedBy(const Tensor& coordinates, const Shape& x) {
  if (coordinates.rank() == 0 || coordinates.size() == 0) return std::nullopt;
  const Dim width = coordinates.dims().back();
  Dims all = integersIn(coordinates);
  for (Dim i = 0; i < std::ssize(all); ++i)
    if (all[i] < 0) all[i] = add(all[i], x[i % width]);
  Box box{{all.begin(), all.begin() + width}};
  for (Dim axis = 0; axis < width; ++axis) {
    const Dim last = all[all.size() - width + axis];
    if (box.first[axis] < 0 || last < box.first[axis] || last >= x[axis]) return std::nullopt;
    box.sizes.push_back(last - box.first[axis] + 1);
  }
  bool fits = multiply(product(box.sizes), width) == std::ssize(all);
  if (!fits) return std::nullopt;
  reference::forEachPosition(box.sizes, [&](Dim row, const Dims& place) {
    for (Dim axis = 0; axis < width; ++axis)
      fits = fits && all[row * width + axis] == box.first[axis] + place[axis];
  });
  return fits ? std::optional(box) : std::nullopt;
}

// What lies before the box and after it stays, along each dimension from this one on.
Port assigned(Lowering& to, Port x, const Box& box, int axis, Port updates) {
  if (axis == std::ssize(box.sizes)) return updates;
  const Dim first = box.first[axis];
  const Dim last = first + box.sizes[axis];
  Ports parts{assigned(to, to.sliced(x, axis, first, last), box, axis + 1, updates)};
  if (first > 0) parts.insert(parts.begin(), to.sliced(x, axis, 0, first));
  if (last < to.shapeOf(x)[axis]) parts.push_back(to.sliced(x, axis, last));
  return to.joined(parts, axis);
}

// PyTorch's gather has its indices repeated along the dimensions after the axis.
Port beforeRepeats(const Graph& graph, Port indices) {
  const Meaning work = exactMeaningOf(graph, graph[indices.node]);
  return isAnyOf<Expand, Tile>(work) ? graph[indices.node].inputs[0] : indices;
}

}  // namespace

Legalized spellOut(Lowering& to, const Gather& gather) {
  const int axis = to.axisOf(gather.x, gather.axis.value);
  if (gather.negatives != Negatives::Fail)
    return to.add(
        Gather{gather.x,
               to.withoutNegatives(gather.indices, gather.negatives, to.sizeOf(gather.x, axis)),
               {axis},
               gather.batchDims});
  if (gather.batchDims == 0 || gather.batchDims != axis) return std::nullopt;
  // The batch joins the axis.
  const Term size = to.sizeOf(gather.x, axis);
  std::vector<Size> sizes(to.rankOf(gather.indices), Size(1));
  for (int item = 0; item < axis; ++item) sizes.at(item) = to.sizeOf(gather.x, item);
  const Term starts = to.inShape(to.upTo(to.sizeOf(gather.x, 0, axis)) * size, sizes);
  return to.taken(to.regrouped(gather.x, 0, axis + 1, {to.sizeOf(gather.x, 0, axis + 1)}), 0,
                  to.cast(gather.indices, DType::Int32) + starts);
}

Legalized spellOut(Lowering& to, const GatherNd& gather) { return gatherNdByPlaces(to, gather); }

Legalized spellOut(Lowering& to, const GatherElements& gather) {
  const int axis = to.axisOf(gather.x, gather.along);
  const Shape x = to.shapeOf(gather.x);
  const Shape all = to.shapeOf(gather.indices);
  const Port indices = beforeRepeats(to.graph, gather.indices);
  const Shape own = shapes::part(to.shapeOf(indices), 0, axis + 1);
  if (!provablyEqual(all.with(axis, 1), x.with(axis, 1)) || to.rankOf(indices) != x.rank() ||
      !provablyEqual(own, shapes::part(all, 0, axis + 1)) ||
      shapes::part(to.shapeOf(indices), axis + 1).elements() != 1)
    return std::nullopt;
  return to.add(Gather{gather.x, to.reshaped(indices, own), {axis}, axis, Negatives::CountFromEnd});
}

Legalized spellOut(Lowering& to, const Scatter& scatter) {
  if (scatter.along || scatter.reduction) return std::nullopt;
  const std::optional<Tensor> coordinates = constants::valueOf(to.graph, scatter.indices);
  const Shape x = to.shapeOf(scatter.x);
  const std::optional<Box> box = coordinates ? boxNamedBy(*coordinates, x) : std::nullopt;
  if (!box) return std::nullopt;
  const Shape part = shapes::joined(box->sizes, shapes::part(x, std::ssize(box->sizes)));
  return assigned(to, scatter.x, *box, 0, to.reshaped(scatter.updates, part));
}

Legalized spellOut(Lowering& to, const TopK& top) {
  if (to.axisOf(top.x, top.along) != to.rankOf(top.x) - 1) {
    Ports results = to.addAll(TopK{to.moved(top.x, top.along, -1), top.k, -1, top.largest});
    for (Port& result : results) result = to.moved(result, -1, top.along);
    return results;
  }
  if (top.largest) return std::nullopt;
  // The lowest integer has no negative.
  const DType dtype = to.typeOf(top.x);
  const auto reversed = [&](Port x) {
    return isFloating(dtype) ? -to[x]
                             : -1 - to.cast(x, byteSize(dtype) == 1 ? DType::Int32 : dtype);
  };
  const Ports results = to.addAll(TopK{reversed(top.x), top.k});
  return Ports{isFloating(dtype) ? -to[results[0]] : to.cast(-1 - to[results[0]], dtype),
               results[1]};
}

Legalized spellOut(Lowering& to, const NonZero& nonZero) {
  if (to.rankOf(nonZero.x) == 0) fail("engines disagree on its result for a scalar");
  return to.transposed(to.add(NonZero{nonZero.x, !nonZero.byDimension}), {1, 0});
}

Legalized spellOut(Lowering& to, const OneHot& oneHot) {
  const int rank = to.rankOf(oneHot.indices) + 1;
  const int axis = to.known(Shape::ofRank(rank).resolveAxis(oneHot.axis));
  const Term depth = to.integer(oneHot.depth);
  const Term indices = to.withoutNegatives(oneHot.indices, oneHot.negatives, depth);
  const Term offAndOn = to.joined(transformed(oneHot.values, [&](Port values) -> Port {
    return to.reshaped(values, {to.shapeOf(values).elements()});
  }));
  return to.select(equal(to.unsqueezed(indices, axis), to.along(to.upTo(depth), axis, rank)),
                   to.gathered(offAndOn, 0, {1}), to.gathered(offAndOn, 0, {0}));
}

}  // namespace grapnel::conversion
