// Reading an image between its pixels. Each place becomes a few taps: pixels, with their weights.
#include "core/ops/formulas.h"

namespace grapnel::meaning {

namespace {

using enum Pointwise;
using cpu::Reduction;

constexpr DType kReal = DType::Float32;

// Both have one more dimension than the places. The pixels are floats, and may lie outside.
struct Taps {
  Term pixels;
  Term weights;
};

Term linearWeights(Term distance) { return maximum(1 - distance, 0); }

// Keys' kernel.
Term cubicWeights(Composer& to, Term distance, double a) {
  const Term d = minimum(distance, 2);
  return to.select(less(d, 1), (d * (a + 2) - (a + 3)) * d * d + 1,
                   (((d - 5) * d + 8) * d - 4) * a);
}

// `spread` widens the kernel, as against aliasing. The last `inner` dimensions of the places come
// after that of the taps.
Taps tapsAround(Composer& to, Term places, std::optional<double> cubic, double spread = 1,
                int inner = 0) {
  const double reach = (cubic ? 2 : 1) * spread;
  const auto half = static_cast<Dim>(std::ceil(reach));
  const Term centres = to.unsqueezed(places, to.rankOf(places) - inner);
  const Term offsets = to.cast(to.integers(countingUp(1 - half, half + 1)), kReal);
  const Term pixels = applied(Floor, centres) + to.along(offsets, 0, inner + 1);
  Term distance = applied(Abs, pixels - centres);
  if (spread != 1) distance = distance / spread;
  return {pixels, cubic ? cubicWeights(to, distance, *cubic) : linearWeights(distance)};
}

Term isInside(Composer& to, Term pixels, Term last) {
  return to.cast(equal(to.clamped(pixels, 0, last), pixels), kReal);
}

Term nearestInside(Composer& to, Term pixels, Term last) {
  return to.cast(to.clamped(pixels, 0, last), DType::Int32);
}

// In float32 and in this order, as ONNX Runtime computes it.
Term sourcesOf(Composer& to, const Stretching& method, int axis, Term from, Term count,
               Term scale) {
  using enum Stretching::Coordinates;
  const Term size = to.cast(count, kReal);
  const Term places = to.cast(to.upTo(count), kReal);
  const Term gaps = maximum(size - 1, 1);
  if (method.coordinates == Asymmetric) return places / scale;
  if (method.coordinates == AlignCorners) return places * (from - 1) / gaps;
  if (method.coordinates == Cropped) {
    const auto [first, last] = method.region.at(axis);
    return to.select(less(1, size),
                     first * (from - 1) + places * (last - first) * (from - 1) / gaps,
                     places + (first + last) / 2 * (from - 1));
  }
  const Term centres = (places + 0.5) / scale;
  if (method.coordinates == TfHalfPixel) return centres;
  if (method.coordinates == PytorchHalfPixel) return (centres - 0.5) * minimum(size - 1, 1);
  if (method.coordinates == HalfPixel) return centres - 0.5;
  return from / 2 * (1 - size / (scale * from)) + centres - 0.5;
}

Term rounded(Composer& to, Stretching::Mode mode, Term places, Term scale) {
  using Mode = Stretching::Mode;
  if (mode == Mode::RoundHalfUp || mode == Mode::RoundHalfDown) {
    const Term lower = applied(Floor, places);
    const double tie = mode == Mode::RoundHalfUp ? -Stretching::kTie : Stretching::kTie;
    return lower + to.cast(less(tie, places - lower - 0.5), kReal);
  }
  if (mode != Mode::CeilWhenShrinking) return applied(mode == Mode::Ceil ? Ceil : Floor, places);
  return to.select(less(scale, 1), applied(Ceil, places), applied(Floor, places));
}

Term interpolated(Composer& to, Term x, int axis, const Stretching& method, Term places,
                  Term last) {
  const double scale = axis < std::ssize(method.scales) ? method.scales[axis] : 0;
  if (method.antialiases && scale == 0) to.known(kUnknown);
  const bool isCubic = method.mode == Stretching::Mode::Cubic;
  auto [pixels, weights] =
      tapsAround(to, places, isCubic ? std::optional(method.cubicCoefficient) : std::nullopt,
                 method.antialiases ? std::max(1 / scale, 1.0) : 1);
  if (method.excludesOutside) weights = weights * isInside(to, pixels, last);
  if (method.excludesOutside || method.antialiases)
    weights = weights / to.reduced(Reduction::Sum, weights, {1});
  const Term indices = nearestInside(to, pixels, last);
  std::optional<Term> sum;
  for (Dim tap = 0; tap < to.shapeOf(pixels)[1]; ++tap) {
    const Term weight = to.cast(to.taken(weights, 1, to.integer(tap)), to.typeOf(x));
    const Term part = to.taken(x, axis, to.taken(indices, 1, to.integer(tap))) *
                      to.along(weight, axis, to.rankOf(x));
    sum = sum ? *sum + part : part;
  }
  return to.known(sum);
}

// What the file gives for the dimension, in a tensor with one item for each of its axes.
std::optional<Term> itemFor(Composer& to, const Resize& resize, std::optional<Port> list,
                            int axis) {
  const auto place = std::ranges::find(resize.along, axis);
  if (!list || place == resize.along.end()) return std::nullopt;
  return to.taken(*list, 0, to.integer(place - resize.along.begin()));
}

std::optional<Term> givenScale(Composer& to, const Resize& resize, int axis) {
  const auto* method = std::get_if<Stretching>(&resize.method);
  if (method && axis < std::ssize(method->scales) && method->scales[axis] != 0)
    return to.constant(Tensor::filled(kReal, {}, method->scales[axis]));
  return itemFor(to, resize, resize.scales, axis);
}

// Within low and high, as between two mirrors.
Term reflected(Term places, Term low, Term high) {
  const Term span = maximum(high - low, 1e-6);
  const Term offset = applied(Abs, places - low);
  return low + span - applied(Abs, offset - applied(Floor, offset / (span * 2)) * span * 2 - span);
}

// The taps of the bins of each region, along one dimension: regions × bins × taps.
Taps tapsOfBins(Composer& to, const RoiAlign& work, Term regions, int axis, Dim bins) {
  const auto side = [&](int column) {
    const Term scaled = to.sliced(regions, 1, column, column + 1) * work.scale;
    return to.unsqueezed(work.halfPixel ? scaled - 0.5 : scaled, 2);
  };
  const Term start = side(3 - axis);
  const Term extent = side(5 - axis) - start;
  const Term bin = (work.halfPixel ? extent : maximum(extent, 1)) / bins;
  // Without a ratio there is one region at a time.
  const Term wanted = work.samples > 0 ? to.number(bin, static_cast<double>(work.samples))
                                       : to.reshaped(applied(Ceil, bin), Shape::scalar());
  const Term samples = maximum(wanted, 1);
  const Term within = to.cast(to.upTo(to.cast(samples, DType::Int32)), kReal) + 0.5;
  const Term places =
      start + to.unsqueezed(to.cast(to.upTo(bins), kReal), 1) * bin + within * bin / samples;
  const Term size = to.cast(to.sizeOf(work.x, axis), kReal);
  auto [pixels, weights] = tapsAround(to, to.clamped(places, 0, size - 1), std::nullopt);
  Term share =
      to.cast(both(both(atMost(-1, places), atMost(places, size)), less(0, wanted)), kReal);
  if (work.pooling == Pooling::Average) share = share / samples;
  const auto inRows = [&](Term taps) { return to.regrouped(taps, 2, 4, {to.sizeOf(taps, 2, 4)}); };
  return {inRows(nearestInside(to, pixels, size - 1)), inRows(weights * to.unsqueezed(share, 3))};
}

// Regions × height × width × channels. `pixels` has a row for each pixel of each image.
Term alignRegions(Composer& to, const RoiAlign& work, Term pixels, Term regions, Term images) {
  const Taps down = tapsOfBins(to, work, regions, 2, work.height);
  const Taps across = tapsOfBins(to, work, regions, 3, work.width);
  const auto asColumn = [&](Term x) { return to.regrouped(x, 1, 3, {to.sizeOf(x, 1, 3), 1}); };
  const auto asRow = [&](Term x) { return to.regrouped(x, 1, 3, {1, to.sizeOf(x, 1, 3)}); };
  const Term lines = to.along(images, 0, 3) * to.sizeOf(work.x, 2) + asColumn(down.pixels);
  const Term weights = to.unsqueezed(asColumn(down.weights) * asRow(across.weights), 3);
  const Term taps = to.taken(pixels, 0, lines * to.sizeOf(work.x, 3) + asRow(across.pixels)) *
                    to.cast(weights, to.typeOf(pixels));
  const Term count = to.sizeOf(regions, 0);
  const Term channels = to.sizeOf(pixels, 1);
  const Term bins = to.inShape(taps, {count * work.height, to.sizeOf(down.pixels, 2), work.width,
                                      to.sizeOf(across.pixels, 2), channels});
  const Reduction reduction = work.pooling == Pooling::Max ? Reduction::Max : Reduction::Sum;
  return to.inShape(to.reduced(reduction, bins, {1, 3}),
                    {count, work.height, work.width, channels});
}

}  // namespace

Term sizeAfter(Composer& to, const Resize& resize, int axis) {
  if (isKnown(resize.result[axis])) return to.integer(resize.result[axis]);
  if (const auto size = itemFor(to, resize, resize.sizes, axis))
    return to.cast(*size, DType::Int32);
  const Term size = to.sizeOf(resize.x, axis);
  if (const Dim factor = floorDivide(resize.result[axis], to.shapeOf(resize.x)[axis]);
      factor > 0 && resize.result[axis] == multiply(to.shapeOf(resize.x)[axis], factor))
    return size * factor;
  return to.cast(to.cast(size, kReal) * to.known(givenScale(to, resize, axis)), DType::Int32);
}

Term resizeByTaps(Composer& to, const Resize& resize) {
  const auto& method = std::get<Stretching>(resize.method);
  const bool crops = method.coordinates == Stretching::Coordinates::Cropped;
  if (method.interpolates() && !isFloating(to.typeOf(resize.x)))
    fail("Grapnel interpolates only floats");
  if (resize.along.empty() || (crops && method.region.empty())) to.known(kUnknown);
  Term x = to[resize.x];
  std::optional<Term> inside;
  for (const Dim item : resize.along) {
    const auto axis = static_cast<int>(item);
    if (method.spares(axis)) continue;
    // Many of its places lie just halfway, where the last digits of a double decide.
    if (const Dim from = to.shapeOf(x)[axis];
        method.coordinates == Stretching::Coordinates::HalfPixelSymmetric &&
        !method.interpolates() && isKnown(from) && isKnown(resize.result[axis])) {
      x = to.gathered(x, axis, samplesOf(method, axis, from, resize.result[axis]).lower);
      continue;
    }
    const Term count = sizeAfter(to, resize, axis);
    const Term from = to.cast(to.sizeOf(x, axis), kReal);
    const Term scale = givenScale(to, resize, axis).value_or(to.cast(count, kReal) / from);
    const Term places = sourcesOf(to, method, axis, from, count, scale);
    x = method.interpolates()
            ? interpolated(to, x, axis, method, places, from - 1)
            : to.taken(x, axis,
                       nearestInside(to, rounded(to, method.mode, places, scale), from - 1));
    if (!crops) continue;
    const Term own = to.along(isInside(to, places, from - 1), axis, to.rankOf(x));
    inside = inside ? *inside * own : own;
  }
  return inside ? to.select(less(0, *inside), x, to.number(x, method.outside)) : x;
}

void infer(const GridSample& work, Inference& inference) {
  const Shape& x = inference.shape(work.x);
  inference.set(shapes::joined({x[0], x[1]}, shapes::part(inference.shape(work.grid), 1, -1)));
}

Ports compose(Composer& to, const GridSample& work) {
  using Outside = GridSample::Outside;
  constexpr double kCubicCoefficient = -0.75;
  const int rank = to.rankOf(work.x);
  if (rank < 3 || to.shapeOf(work.grid)[-1] != rank - 2) fail("its grid does not fit its input");
  // The coordinates of a place begin with that along the last dimension.
  std::vector<Size> extents;
  std::vector<Size> strides;
  for (int axis = rank - 1; axis >= 2; --axis) {
    extents.emplace_back(to.sizeOf(work.x, axis));
    strides.emplace_back(to.sizeOf(work.x, axis + 1, rank));
  }
  const Term sizes = to.unsqueezed(to.cast(to.indices(to.listOf(extents)), kReal), 1);
  // The places come last, since kernels are slow along a last dimension of 2 or 4.
  const Term grid = to.moved(
      to.regrouped(to.cast(work.grid, kReal), 1, rank - 1, {to.sizeOf(work.grid, 1, rank - 1)}), 2,
      1);
  Term places = work.alignsCorners ? (grid + 1) * ((sizes - 1) / 2) : ((grid + 1) * sizes - 1) / 2;
  if (work.mode == GridSample::Mode::Nearest) places = applied(Round, places);
  Taps taps =
      work.mode == GridSample::Mode::Nearest
          ? Taps{to.unsqueezed(places, 2), to.unsqueezed(places * 0 + 1, 2)}
          : tapsAround(to, places,
                       work.mode == GridSample::Mode::Cubic ? std::optional(kCubicCoefficient)
                                                            : std::nullopt,
                       /*spread=*/1, /*inner=*/1);
  const Term last = to.unsqueezed(sizes - 1, 1);
  if (work.outside == Outside::Zeros) taps.weights = taps.weights * isInside(to, taps.pixels, last);
  if (const double margin = work.alignsCorners ? 0 : 0.5; work.outside == Outside::Reflection)
    taps.pixels = applied(Round, reflected(taps.pixels, to.number(last, -margin), last + margin));
  taps.pixels =
      nearestInside(to, taps.pixels, last) * to.along(to.indices(to.listOf(strides)), 0, 3);

  // Each tap along one dimension goes with each along the others.
  const auto crossed = [&](Term all, Pointwise function) {
    Term result = to.sliced(all, 1, 0, 1);
    for (int item = 1; item < rank - 2; ++item) {
      const Term column = to.regrouped(result, 1, 3, {to.sizeOf(result, 1, 3), 1});
      result = combine(function, column, to.sliced(all, 1, item, item + 1));
    }
    return to.regrouped(result, 1, 3, {to.sizeOf(result, 1, 3)});
  };
  const Term pixels =
      to.regrouped(to.moved(work.x, 1, -1), 1, rank - 1, {to.sizeOf(work.x, 2, rank)});
  const Term weights = to.cast(to.unsqueezed(crossed(taps.weights, Mul), 3), to.typeOf(pixels));
  const Term y =
      to.summed(to.add(Gather{pixels, crossed(taps.pixels, Add), {1}, 1}) * weights, {1});
  std::vector<Size> result;
  for (int axis = 1; axis < rank - 1; ++axis) result.emplace_back(to.sizeOf(work.grid, axis));
  return {to.moved(to.regrouped(y, 1, 2, result), -1, 1)};
}

void infer(const RoiAlign& work, Inference& inference) {
  inference.set(
      {inference.shape(work.regions)[0], inference.shape(work.x)[1], work.height, work.width});
}

Ports compose(Composer& to, const RoiAlign& work) {
  if (to.rankOf(work.x) != 4) fail("it takes images of 4 dimensions");
  const Term last = to.into(Layout::ChannelsLast, work.x);
  const Term pixels = to.regrouped(last, 0, 3, {to.sizeOf(last, 0, 3)});
  // A detector may find nothing, and many kernels take no empty tensor. So there is one more.
  const Dim spare = to.shapeOf(work.regions)[0] > 0 ? 0 : 1;
  const Term regions = to.add(Pad{to.cast(work.regions, kReal), Margins{{0, 0}, {spare, 0}}});
  const Term images = to.add(Pad{to.cast(work.images, DType::Int32), Margins{{0}, {spare}}});
  const auto alone = [&](Term round, const Ports&) {
    const Term place = to.unsqueezed(round, 0);
    const Term y =
        alignRegions(to, work, pixels, to.taken(regions, 0, place), to.taken(images, 0, place));
    return Repetition::Round{.items = {to.squeezed(y, 0)}};
  };
  const Port y = work.samples > 0 ? alignRegions(to, work, pixels, regions, images)
                                  : to.repeat({.count = to.sizeOf(regions, 0), .body = alone})[0];
  return {to.into(Layout::ChannelsFirst, spare > 0 ? to.sliced(y, 0, 0, -1) : y)};
}

}  // namespace grapnel::meaning
