// Gathers and scatters of any kind, as those of the rows of a matrix.
#include "core/ops/formulas.h"

namespace grapnel::meaning {

namespace {

// The row-major number of each place that the last dimension of the indices names, among the
// dimensions of x from `first` on.
Term placesOfCoordinates(Composer& to, Port x, Port indices, int first, Negatives negatives) {
  const int last = first + static_cast<int>(to.known(to.shapeOf(indices)[-1]));
  if (last > to.rankOf(x)) fail("its indices do not fit the shape {}", toString(to.shapeOf(x)));
  std::vector<Size> sizes;
  std::vector<Size> strides;
  for (int axis = first; axis < last; ++axis) {
    sizes.emplace_back(to.sizeOf(x, axis));
    strides.emplace_back(to.sizeOf(x, axis + 1, last));
  }
  const Term coordinates = to.withoutNegatives(indices, negatives, to.indices(to.listOf(sizes)));
  if (sizes.size() == 1) return to.squeezed(coordinates, to.rankOf(indices) - 1);
  return to.summed(coordinates * to.indices(to.listOf(strides)), {-1});
}

// The same, where each index stands for its own place, but along the axis.
Term placesOfElements(Composer& to, Port x, Port indices, int axis, Negatives negatives) {
  const int rank = to.rankOf(x);
  if (to.rankOf(indices) != rank) fail("its indices have another rank than its data");
  Term places = to.withoutNegatives(indices, negatives, to.sizeOf(x, axis));
  if (axis < rank - 1) places = places * to.sizeOf(x, axis + 1, rank);
  std::optional<Term> offsets;
  for (int other = 0; other < rank; ++other) {
    if (other == axis || to.shapeOf(indices)[other] == 1) continue;
    const Term own =
        to.along(to.upTo(to.sizeOf(indices, other)) * to.sizeOf(x, other + 1, rank), other, rank);
    offsets = offsets ? *offsets + own : own;
  }
  return offsets ? places + *offsets : places;
}

Term inOneRow(Composer& to, Port x) { return to.inShape(x, {to.sizeOf(x, 0, to.rankOf(x))}); }

// Of several updates for one row, the last wins.
Term replaceRows(Composer& to, Term rows, Term places, Term updates) {
  const Term count = to.sizeOf(rows, 0);
  const Term candidates = to.upTo(to.sizeOf(places, 0)) + count;
  const Term winners = to.add(Segments{candidates, places, to.listIn(count), cpu::Reduction::Max});
  return to.taken(to.joined({rows, updates}), 0, maximum(winners, to.upTo(count)));
}

}  // namespace

void infer(const GatherElements& gather, Inference& inference) {
  inference.set(inference.shape(gather.indices));
}

Ports compose(Composer& to, const GatherElements& gather) {
  const int axis = to.axisOf(gather.x, gather.along);
  return {to.taken(inOneRow(to, gather.x), 0,
                   placesOfElements(to, gather.x, gather.indices, axis, Negatives::CountFromEnd))};
}

Term gatherNdByPlaces(Composer& to, const GatherNd& gather) {
  const auto first = static_cast<int>(gather.batchDims);
  const Term places = placesOfCoordinates(to, gather.x, gather.indices, first, gather.negatives);
  const int last = first + static_cast<int>(to.shapeOf(gather.indices)[-1]);
  return to.add(Gather{to.regrouped(gather.x, first, last, {to.sizeOf(gather.x, first, last)}),
                       places,
                       {first},
                       first});
}

Ports compose(Composer& to, const Scatter& scatter) {
  const Port x = scatter.x;
  const int rank = to.rankOf(x);
  const Term places = inOneRow(
      to, scatter.along ? placesOfElements(to, x, scatter.indices, to.axisOf(x, *scatter.along),
                                           scatter.negatives)
                        : placesOfCoordinates(to, x, scatter.indices, 0, scatter.negatives));
  const int depth = scatter.along ? rank : static_cast<int>(to.shapeOf(scatter.indices)[-1]);
  const Term count = to.sizeOf(x, 0, depth);
  const Term width = to.sizeOf(x, depth, rank);
  const Term rows = to.inShape(x, {count, width});
  const Term updates = to.inShape(scatter.updates, {to.sizeOf(places, 0), width});
  if (!scatter.reduction) return {to.inShapeOf(replaceRows(to, rows, places, updates), x)};
  const Term totals = to.add(Segments{updates, places, to.listIn(count), *scatter.reduction});
  return {to.inShapeOf(to.apply(functionOf(*scatter.reduction), {rows, totals}), x)};
}

Term firstLargest(Composer& to, Port x, int axis) {
  const Term winner =
      to.add(ArgExtreme{.x = x, .axis = {axis}, .keepsDims = true, .to = DType::Int32});
  const Term places = to.along(to.upTo(to.sizeOf(x, axis)), axis, to.rankOf(x));
  return to.cast(equal(places, winner), to.typeOf(x));
}

}  // namespace grapnel::meaning
