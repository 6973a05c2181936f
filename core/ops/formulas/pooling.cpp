// A pool as one strided slice for each place in its window.
#include "core/ops/formulas.h"
#include "kernels/reference/positions.h"

namespace grapnel::meaning {

namespace {

constexpr Dim kMostTaps = 1024;

Ports tapsOf(Composer& to, Port padded, const Slide& slide) {
  if (to.known(product(slide.size)) > kMostTaps) fail("its window has over {} places", kMostTaps);
  Ports taps;
  reference::forEachPosition(slide.size, [&](Dim, const Dims& place) {
    Dims begin;
    Dims end;
    for (int item = 0; item < slide.dimensions(); ++item) {
      begin.push_back(place[item] * slide.dilations[item]);
      const Dim unused = slide.reach(item) - begin.back();
      end.push_back(unused > 0 ? -unused : Composer::kEnd);
    }
    taps.push_back(to.sliced(padded, slide.withBatchAndChannels(begin, 0, 0),
                             slide.withBatchAndChannels(end, Composer::kEnd, Composer::kEnd),
                             slide.withBatchAndChannels(slide.strides, 1, 1)));
  });
  return taps;
}

}  // namespace

Slide withoutRounding(const Composer& to, const Pool& pool) {
  Slide slide = pool.slide;
  for (int item = 0; pool.slide.roundsUp && item < slide.dimensions(); ++item) {
    Dim& after = slide.padAfter[item];
    const Dim needed = subtract(slide.span(item, slide.output[item]),
                                add(slide.padBefore[item], to.shapeOf(pool.x)[slide.axisOf(item)]));
    // At any size, a last window starts within the data.
    after = std::max(after, isKnown(needed)
                                ? needed
                                : std::min(after + slide.strides[item] - 1, slide.reach(item)));
  }
  slide.roundsUp = false;
  return slide;
}

Term paddedInSpace(Composer& to, Port x, const Slide& slide, const Margins& margins,
                   const Value& filler) {
  return to.add(Pad{x,
                    Margins{slide.withBatchAndChannels(margins.before, 0, 0),
                            slide.withBatchAndChannels(margins.after, 0, 0)},
                    PadMode::Constant, filler});
}

Term countedPlaces(Composer& to, const Pool& pool, const Slide& plain) {
  std::vector<Size> sizes(plain.dimensions() + 2, Size(1));
  Margins margins{plain.padBefore, plain.padAfter};
  for (int item = 0; item < plain.dimensions(); ++item) {
    const Dim before = pool.countsPadding ? to.known(pool.slide.padBefore[item]) : 0;
    const Dim after = pool.countsPadding ? to.known(pool.slide.padAfter[item]) : 0;
    sizes[plain.axisOf(item)] = to.sizeOf(pool.x, plain.axisOf(item)) + (before + after);
    margins.before[item] = subtract(margins.before[item], before);
    margins.after[item] = subtract(margins.after[item], after);
  }
  const std::optional<Dims> fixed = to.listOf(sizes).known();
  const DType dtype = to.typeOf(pool.x);
  return paddedInSpace(
      to, fixed ? to.constant(Tensor::filled(dtype, *fixed, 1)) : to.filled(sizes, 1, dtype), plain,
      margins);
}

Ports poolByTaps(Composer& to, const Pool& pool) {
  const Slide slide = withoutRounding(to, pool);
  const auto tapsIn = [&](Port x, const Value& filler) {
    return tapsOf(to, paddedInSpace(to, x, slide, {slide.padBefore, slide.padAfter}, filler),
                  slide);
  };
  if (pool.pooling == Pooling::Average)
    return {to.apply(Pointwise::Add, tapsIn(pool.x, {})) /
            to.apply(Pointwise::Add, tapsOf(to, countedPlaces(to, pool, slide), slide))};
  const Ports values =
      tapsIn(pool.x, Value::of(std::numeric_limits<float>::lowest(), to.typeOf(pool.x)));
  const Term largest = to.apply(Pointwise::Maximum, values);
  if (!pool.givesIndices) return {largest};
  const Term all = to.inShapeOf(to.upTo(to.sizeOf(pool.x, 0, to.rankOf(pool.x))), pool.x);
  Ports places = tapsIn(all, Value::of(INT32_MAX, DType::Int32));
  for (std::size_t tap = 0; tap < places.size(); ++tap)
    places[tap] = to.select(equal(largest, values[tap]), places[tap], to.integer(INT32_MAX));
  return {largest, to.apply(Pointwise::Minimum, places)};
}

}  // namespace grapnel::meaning
