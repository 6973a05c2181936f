// Convolutions, pools, products and resizes, in the forms that more formats have.
#include <map>

#include "core/ops/families.h"
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

template <class Layer>
Port inOtherLayout(Lowering& to, Layer layer) {
  const Layout own = layer.slide.layout;
  layer.slide.layout = opposite(own);
  layer.x = to.into(opposite(own), layer.x);
  return to.into(own, to.add(layer));
}

// A line is an image of one row.
template <class Layer>
Port onOneRow(Lowering& to, Layer layer) {
  Slide& slide = layer.slide;
  for (Dims* list : {&slide.size, &slide.strides, &slide.dilations, &slide.output})
    list->insert(list->begin(), 1);
  for (Dims* list : {&slide.padBefore, &slide.padAfter}) list->insert(list->begin(), 0);
  layer.x = to.unsqueezed(layer.x, slide.axisOf(0));
  return to.squeezed(to.add(layer), slide.axisOf(0));
}

Port paddedInSpace(Lowering& to, Port x, const Slide& slide, const Margins& margins,
                   const Value& filler = {}) {
  return to.add(Pad{x,
                    Margins{slide.withBatchAndChannels(margins.before, 0, 0),
                            slide.withBatchAndChannels(margins.after, 0, 0)},
                    PadMode::Constant, filler});
}

// Gives the padding that it had.
Margins dropPadding(Slide& slide) {
  slide.padding = Padding::Explicit;
  slide.roundsUp = false;
  const Dims none(slide.size.size());
  return {std::exchange(slide.padBefore, none), std::exchange(slide.padAfter, none)};
}

int filterAxis(const Lowering& to, const Convolution& convolution, int item) {
  return static_cast<int>(
      Shape(orderOf(convolution.filterLayout, to.rankOf(convolution.filter)))[item]);
}

Port groupByGroup(Lowering& to, const Convolution& whole) {
  if (whole.groups < 1 || whole.groups > kMaxPorts) fail("it has {} groups", whole.groups);
  const auto split = [&](Port tensor, int axis) {
    return to.addAll(Split{tensor, {axis}, static_cast<int>(whole.groups)});
  };
  const std::vector<Port> inputs = split(whole.x, whole.slide.channelAxis());
  const std::vector<Port> filters = split(whole.filter, filterAxis(to, whole, -1));
  const std::vector<Port> biases = whole.bias ? split(*whole.bias, 0) : std::vector<Port>();
  std::vector<Port> results;
  results.reserve(inputs.size());
  for (std::size_t group = 0; group < inputs.size(); ++group)
    results.push_back(to.add(Convolution{inputs[group], filters[group],
                                         whole.bias ? std::optional(biases[group]) : std::nullopt,
                                         whole.slide, whole.filterLayout, 1, whole.transposed}));
  return to.joined(results, whole.slide.channelAxis());
}

// With taps of zero between the taps.
Port withoutDilation(Lowering& to, Convolution convolution) {
  Slide& slide = convolution.slide;
  for (int item = 0; item < slide.dimensions(); ++item) {
    const Dim size = std::exchange(slide.size[item], slide.span(item, 1));
    const Dim dilation = std::exchange(slide.dilations[item], 1);
    if (dilation == 1) continue;
    const int axis = filterAxis(to, convolution, item);
    Margins oneMore{Dims(slide.size.size() + 2), Dims(slide.size.size() + 2)};
    oneMore.after[axis] = 1;
    Dims taps(slide.size[item], size);
    for (Dim tap = 0; tap < size; ++tap) taps[tap * dilation] = tap;
    convolution.filter = to.gathered(to.add(Pad{convolution.filter, oneMore}), axis, taps);
  }
  return to.add(convolution);
}

// It gives all that the filter touches, and that is cut to size.
Port transposedAndCut(Lowering& to, Convolution convolution) {
  Slide& slide = convolution.slide;
  Margins cuts = dropPadding(slide);
  for (int item = 0; item < slide.dimensions(); ++item) {
    const Dim end = to.known(slide.output[item]) + cuts.before[item];
    slide.output[item] =
        std::max(end, slide.span(item, to.shapeOf(convolution.x)[slide.axisOf(item)]));
    cuts.before[item] = -cuts.before[item];
    cuts.after[item] = end - slide.output[item];
  }
  return paddedInSpace(to, to.add(convolution), slide, cuts);
}

// As far as the last window reaches, which may be past the padding.
Slide withoutRounding(const Lowering& to, const Pool& pool) {
  Slide slide = pool.slide;
  for (int item = 0; pool.slide.roundsUp && item < slide.dimensions(); ++item)
    slide.padAfter[item] =
        std::max(slide.padAfter[item], slide.span(item, to.known(slide.output[item])) -
                                           slide.padBefore[item] -
                                           to.known(to.shapeOf(pool.x)[slide.axisOf(item)]));
  slide.roundsUp = false;
  return slide;
}

// By how much each average along one dimension is too small, if it takes in all the zeros of
// `added`.
std::vector<double> corrections(const Lowering& to, const Pool& pool, const Margins& added,
                                int item) {
  const Slide& slide = pool.slide;
  const Dim before = pool.countsPadding ? slide.padBefore[item] : 0;
  const Dim after = pool.countsPadding ? slide.padAfter[item] : 0;
  if (added.before[item] == before && added.after[item] == after) return {1};
  std::vector<double> factors;
  for (Dim place = 0; place < to.known(slide.output[item]); ++place) {
    const Dim first = place * slide.strides[item] - slide.padBefore[item];
    const Dim end = to.known(to.shapeOf(pool.x)[slide.axisOf(item)]) + after;
    const Dim count = std::min(first + slide.size[item], end) - std::max(first, -before);
    factors.push_back(static_cast<double>(slide.size[item]) /
                      static_cast<double>(std::max<Dim>(count, 1)));
  }
  return factors;
}

Port poolAfterPadding(Lowering& to, const Pool& pool) {
  const bool isMax = pool.pooling == Pooling::Max;
  Pool plain{pool.x, pool.pooling, withoutRounding(to, pool)};
  if (pool.slide.roundsUp && !pool.countsPadding) return to.add(plain);
  const Margins added = dropPadding(plain.slide);
  plain.x = paddedInSpace(to, pool.x, plain.slide, added,
                          isMax ? Value::of(std::numeric_limits<float>::lowest()) : Value());
  const Port y = to.add(plain);
  if (isMax) return y;
  std::vector<double> factors{1};
  Dims sizes;
  for (int item = 0; item < plain.slide.dimensions(); ++item) {
    const std::vector<double> own = corrections(to, pool, added, item);
    sizes.push_back(std::ssize(own));
    for (const double outer : std::exchange(factors, {}))
      for (const double inner : own) factors.push_back(outer * inner);
  }
  if (std::ranges::count(factors, 1) == std::ssize(factors)) return y;
  return to.apply(Pointwise::Mul,
                  {y, to.constant(Tensor::of(
                          to.typeOf(y), plain.slide.withBatchAndChannels(sizes, 1, 1), factors))});
}

// A volume, with its channels last, is pooled slice by slice and then through its depth.
Port poolInTwoSteps(Lowering& to, const Pool& pool) {
  const Shape x = to.shapeOf(pool.x);
  const Dims& output = pool.slide.output;
  const Dim area = to.known(multiply(output[1], output[2]));
  Pool slices = pool;
  Pool depth = pool;
  for (const auto& [list, idle] :
       std::initializer_list<std::pair<Dims Slide::*, Dim>>{{&Slide::size, 1},
                                                            {&Slide::strides, 1},
                                                            {&Slide::dilations, 1},
                                                            {&Slide::padBefore, 0},
                                                            {&Slide::padAfter, 0},
                                                            {&Slide::output, area}}) {
    const Dims& values = pool.slide.*list;
    slices.slide.*list = {values[1], values[2]};
    depth.slide.*list = {values[0], idle};
  }
  slices.x = to.reshaped(pool.x, {multiply(x[0], x[1]), x[2], x[3], x[4]});
  depth.x = to.reshaped(to.add(slices), {x[0], x[1], area, x[4]});
  return to.reshaped(to.add(depth), {x[0], output[0], output[1], output[2], x[4]});
}

// Resizing a ramp shows where a sampling takes each element from.
bool samplesAlike(const Samples& samples, Dim size, cpu::Sampling sampling) {
  constexpr double kSlack = 1e-6;
  const std::vector<double> places = cpu::resize(tensorOf(countingUp(0, size), {1, 1, size, 1}), 1,
                                                 std::ssize(samples.lower), sampling)
                                         .toDoubles();
  for (std::size_t i = 0; i < places.size(); ++i)
    if (std::abs(places[i] - static_cast<double>(samples.lower[i]) - samples.shares[i]) >
        kSlack * static_cast<double>(size))
      return false;
  return true;
}

// Of the two dimensions from `first` on. Empty where no sampling of images does the same.
Legalized resizeImage(Lowering& to, const Resize& resize, const std::map<int, Samples>& samples,
                      int first) {
  const bool bilinear = std::get<Stretching>(resize.method).mode == Stretching::Mode::Linear;
  for (const cpu::Sampling sampling :
       {cpu::Sampling{bilinear, false, false}, {bilinear, false, true}, {bilinear, true, false}}) {
    const bool fits = std::ranges::all_of(samples, [&](const auto& along) {
      return along.first >= first && along.first < first + 2 &&
             samplesAlike(along.second, to.shapeOf(resize.x)[along.first], sampling);
    });
    if (!fits) continue;
    if (first == 1) return to.tryToAdd(Resize{resize.x, resize.result, sampling});
    const Shape result = permuted(resize.result.dims(), permutationInto(Layout::ChannelsLast, 4));
    const Legalized y =
        to.tryToAdd(Resize{to.into(Layout::ChannelsLast, resize.x), result, sampling});
    return y ? to.into(Layout::ChannelsFirst, *y) : y;
  }
  return std::nullopt;
}

}  // namespace

Legalized legalize(Lowering& to, const Convolution& convolution, Lack lack) {
  if (lack == Lack::Layout) return inOtherLayout(to, convolution);
  if (lack == Lack::Groups) return groupByGroup(to, convolution);
  if (lack == Lack::Dilation) return withoutDilation(to, convolution);
  if (lack == Lack::Padding && convolution.transposed) return transposedAndCut(to, convolution);
  Convolution other = convolution;
  if (lack == Lack::Padding) {
    other.x = paddedInSpace(to, other.x, convolution.slide, dropPadding(other.slide));
    return to.add(other);
  }
  if (lack != Lack::Dimensions || other.slide.dimensions() != 1) return std::nullopt;
  other.filter = to.unsqueezed(other.filter, filterAxis(to, other, 0));
  return onOneRow(to, other);
}

Legalized legalize(Lowering& to, const Pool& pool, Lack lack) {
  if (lack == Lack::Layout) return inOtherLayout(to, pool);
  if (lack == Lack::Padding) return poolAfterPadding(to, pool);
  if (lack != Lack::Dimensions) return std::nullopt;
  if (pool.slide.dimensions() == 1) return onOneRow(to, pool);
  const bool isVolume = pool.slide.dimensions() == 3 && pool.slide.layout == Layout::ChannelsLast;
  return isVolume ? Legalized(poolInTwoSteps(to, pool)) : std::nullopt;
}

Legalized spellOut(Lowering& to, const Product& product) {
  Product plain = product;
  if (plain.addend && plain.beta != 1) {
    plain.addend = to.apply(Pointwise::Mul, *plain.addend, std::exchange(plain.beta, 1));
    return to.add(plain);
  }
  if (const std::optional<Port> addend = std::exchange(plain.addend, {});
      addend || product.alpha != 1) {
    plain.alpha = 1;
    const Port y =
        product.alpha == 1 ? to.add(plain) : to.apply(Pointwise::Mul, to.add(plain), product.alpha);
    return addend ? to.apply(Pointwise::Add, {y, *addend}) : y;
  }
  const bool isRow = to.rankOf(product.a) == 1;
  const bool isColumn = to.rankOf(product.b) == 1;
  if (!isRow && !isColumn) return std::nullopt;
  if (isRow) plain.a = to.unsqueezed(plain.a, 0);
  if (isColumn) plain.b = to.unsqueezed(plain.b, 1);
  Port y = to.add(plain);
  if (isRow) y = to.squeezed(y, to.rankOf(y) - 2);
  return isColumn ? to.squeezed(y, to.rankOf(y) - 1) : y;
}

// Of two operands, as a batch of matrix products.
Legalized spellOut(Lowering& to, const Einsum& einsum) {
  if (einsum.operands.size() != 2)
    fail("only a product of two operands has a {} op", to.builder.name());
  const Equation equation = to.known(Equation::of(einsum, to.graph));
  std::string batch;
  std::string rows;
  std::string columns;
  std::string inner;
  for (const auto& [letter, size] : equation.sizes) {
    const auto inA = std::ranges::count(equation.operands[0], letter);
    const auto inB = std::ranges::count(equation.operands[1], letter);
    const auto inResult = std::ranges::count(equation.result, letter);
    if (inA > 1 || inB > 1 || inA + inB + inResult < 2)
      fail("it takes a diagonal or a sum of one operand");
    (inA + inB == 2 ? (inResult > 0 ? batch : inner) : (inA > 0 ? rows : columns)) += letter;
  }
  const auto arranged = [&](Port x, const std::string& from, const std::string& into) {
    return to.transposed(
        x, transformed(into, [&](char letter) { return static_cast<Dim>(from.find(letter)); }));
  };
  const auto matrices = [&](int operand, const std::string& down, const std::string& across) {
    return to.reshaped(
        arranged(einsum.operands[operand], equation.operands[operand], batch + down + across),
        {product(equation.sizesOf(batch)), product(equation.sizesOf(down)),
         product(equation.sizesOf(across))});
  };
  const Port y = to.add(Product{matrices(0, rows, inner), matrices(1, inner, columns)});
  return arranged(to.reshaped(y, equation.sizesOf(batch + rows + columns)), batch + rows + columns,
                  equation.result);
}

// As a resize of images where one does the same, and else by gathers.
Legalized spellOut(Lowering& to, const Resize& resize) {
  constexpr Dim kLongest = 1 << 20;
  const auto* stretching = std::get_if<Stretching>(&resize.method);
  if (!stretching) return std::nullopt;
  Port x = resize.x;
  const int rank = to.rankOf(x);
  if (!isFloating(to.typeOf(x)) && stretching->mode == Stretching::Mode::Linear)
    fail("{} does not interpolate {} values in the same way", to.builder.name(),
         toString(to.typeOf(x)));
  std::map<int, Samples> samples;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis < std::ssize(stretching->scales) && stretching->scales[axis] == 1) continue;
    const Dim size = to.known(to.shapeOf(x)[axis]);
    if (std::max(size, to.known(resize.result[axis])) > kLongest)
      fail("it resizes a dimension of over {}", kLongest);
    samples[axis] = samplesOf(*stretching, axis, size, resize.result[axis]);
  }
  for (int first = 2; first > 0 && rank == 4 && !samples.empty(); --first)
    if (const Legalized y = resizeImage(to, resize, samples, first)) return y;
  for (const auto& [axis, places] : samples) {
    const Port low = to.gathered(x, axis, places.lower);
    if (places.lower != places.upper) {
      const Port rise = to.apply(Pointwise::Sub, {to.gathered(x, axis, places.upper), low});
      const Tensor shares = Tensor::of(to.typeOf(x), {std::ssize(places.shares)}, places.shares);
      x = to.apply(Pointwise::Add,
                   {low, to.apply(Pointwise::Mul, {rise, to.constant(along(shares, axis, rank))})});
    } else {
      x = low;
    }
  }
  return x;
}

}  // namespace grapnel::conversion
