// The discrete Fourier transform, as a product with a table of cosines and sines.
#include <numbers>

#include "core/ops/formulas.h"

namespace grapnel::meaning {

namespace {

// The table for this many has half a gigabyte.
constexpr Dim kLongestTransform = 8192;

bool givesReals(const Fourier& work) { return work.inverse && work.oneSided; }

Dim lengthOf(const Fourier& work, Dim given) {
  return work.length.value_or(givesReals(work) ? multiply(subtract(given, 1), 2) : given);
}

Dim countOf(const Fourier& work, Dim length) {
  return work.oneSided && !work.inverse ? add(floorDivide(length, 2), 1) : length;
}

// How often an element counts. Half a spectrum stands for its mirror image too.
double weightOf(const Fourier& work, Dim place, Dim length) {
  if (place >= length || (givesReals(work) && 2 * place > length)) return 0;
  const double copies = givesReals(work) && place != 0 && 2 * place != length ? 2 : 1;
  return work.inverse ? copies / static_cast<double>(length) : 1;
}

// From given × parts to count × the result's parts, where a complex number has two.
Tensor tableFor(const Fourier& work, Dim given, Dim parts, DType dtype) {
  const Dim length = lengthOf(work, given);
  const Dim count = countOf(work, length);
  const Dim resultParts = givesReals(work) ? 1 : 2;
  const double turn = (work.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  std::vector<double> cosines(length);
  std::vector<double> sines(length);
  for (Dim i = 0; i < length; ++i) {
    cosines[i] = std::cos(turn * static_cast<double>(i));
    sines[i] = std::sin(turn * static_cast<double>(i));
  }
  Tensor table(DType::Float64, {count * resultParts, given * parts});
  auto* next = table.data<double>();
  for (Dim row = 0; row < count * resultParts; ++row) {
    for (Dim column = 0; column < given * parts; ++column) {
      const Dim angle = row / resultParts * (column / parts) % length;
      const Dim shift = row % resultParts - column % parts;
      *next++ = weightOf(work, column / parts, length) *
                (shift == 0 ? cosines[angle] : static_cast<double>(shift) * sines[angle]);
    }
  }
  return table.cast(dtype);
}

}  // namespace

void infer(const Fourier& work, Inference& inference) {
  const Shape& x = inference.shape(work.x);
  if (!x.resolveAxis(work.axis)) return inference.set(Shape::ofRank(x.rank()));
  inference.set(x.with(work.axis, countOf(work, lengthOf(work, x[work.axis])))
                    .with(-1, givesReals(work) ? 1 : 2));
}

Ports compose(Composer& to, const Fourier& work) {
  const int rank = to.rankOf(work.x);
  const int axis = to.axisOf(work.x, work.axis);
  const Dim given = to.known(to.shapeOf(work.x)[axis]);
  const Dim parts = to.known(to.shapeOf(work.x)[-1]);
  const Dim length = to.known(lengthOf(work, given));
  if (axis == rank - 1 || parts > 2 || length < 1) fail("its axis or its length does not fit");
  if (std::max(given, length) > kLongestTransform)
    fail("Grapnel transforms {} elements at most", kLongestTransform);
  const Term rows = to.regrouped(to.moved(work.x, axis, -2), rank - 2, rank, {given * parts});
  const Term table = to.constant(tableFor(work, given, parts, to.typeOf(rows)));
  const Term y = to.regrouped(to.add(Product{rows, table, false, true}), rank - 2, rank - 1,
                              {countOf(work, length), givesReals(work) ? 1 : 2});
  return {to.moved(y, -2, axis)};
}

}  // namespace grapnel::meaning
