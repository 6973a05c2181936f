// Convolutions, pools, products and resizes, in the forms that more formats have.
#include "core/ops/families.h"
#include "passes/conversion/legalize.h"

namespace grapnel::conversion {

using namespace meaning;

namespace {

template <class Layer>
Port inOtherLayout(Lowering& to, Layer layer) {
  if (to.rankOf(layer.x) != layer.slide.dimensions() + 2) fail("its window does not fit its input");
  const Layout own = layer.slide.layout;
  layer.slide.layout = opposite(own);
  layer.x = to.into(opposite(own), layer.x);
  if constexpr (requires { layer.sizes; }) layer.sizes = {};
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
  convolution.sizes = {};
  for (int item = 0; item < slide.dimensions(); ++item) {
    const Dim span = slide.span(item, to.shapeOf(convolution.x)[slide.axisOf(item)]);
    const Dim beyond = to.known(subtract(add(slide.output[item], cuts.before[item]), span));
    slide.output[item] = add(span, std::max<Dim>(beyond, 0));
    cuts.before[item] = -cuts.before[item];
    cuts.after[item] = std::min<Dim>(beyond, 0);
  }
  return paddedInSpace(to, to.add(convolution), slide, cuts);
}

Port poolAfterPadding(Lowering& to, const Pool& pool) {
  const bool isMax = pool.pooling == Pooling::Max;
  Pool plain{pool.x, pool.pooling, withoutRounding(to, pool)};
  if (pool.slide.roundsUp && !pool.countsPadding) return to.add(plain);
  const Slide padding = plain.slide;
  plain.x = paddedInSpace(to, pool.x, padding, dropPadding(plain.slide),
                          isMax ? Value::of(std::numeric_limits<float>::lowest()) : Value());
  const Term y = to.add(plain);
  if (isMax || (pool.countsPadding && padding.padAfter == pool.slide.padAfter)) return y;
  // Its averages have taken in zeros that do not count.
  plain.x = countedPlaces(to, pool, padding);
  return y * (1 / to.add(plain));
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

// Whether it does so along this dimension. An open size needs the same formula.
bool samplesAlike(const Lowering& to, const Resize& resize, int axis, cpu::Sampling sampling) {
  using enum Stretching::Coordinates;
  using Mode = Stretching::Mode;
  constexpr Dim kLongest = 1 << 20;
  const auto& method = std::get<Stretching>(resize.method);
  const Dim from = to.shapeOf(resize.x)[axis];
  const Dim size = resize.result[axis];
  if (from > 0 && size > 0 && std::max(from, size) < kLongest)
    return samplesAlike(samplesOf(method, axis, from, size), from, sampling);
  const double scale = method.scales[axis];
  const bool repeats = scale >= 1 && scale == std::floor(scale);
  const bool isCentered = method.coordinates == HalfPixel ||
                          (method.coordinates == PytorchHalfPixel && (repeats || size > 1));
  if (!sampling.bilinear)
    return repeats && sampling.halfPixelCenters &&
           (method.coordinates == Asymmetric
                ? method.mode == Mode::Floor || method.mode == Mode::CeilWhenShrinking
                : isCentered &&
                      (method.mode == Mode::RoundHalfDown || method.mode == Mode::RoundHalfUp));
  if (sampling.alignCorners) return method.coordinates == AlignCorners;
  return (repeats || resize.sizes) &&
         (sampling.halfPixelCenters ? isCentered : method.coordinates == Asymmetric);
}

// Of the two dimensions from `first` on. Empty where no sampling of images does the same.
Legalized resizeImage(Lowering& to, const Resize& resize, int first) {
  const auto& method = std::get<Stretching>(resize.method);
  const bool bilinear = method.interpolates();
  if (!method.spares(0) || !method.spares(first == 1 ? 3 : 1) ||
      (method.spares(first) && method.spares(first + 1)))
    return std::nullopt;
  for (const cpu::Sampling sampling :
       {cpu::Sampling{bilinear, false, false}, {bilinear, false, true}, {bilinear, true, false}}) {
    const auto fits = [&](int axis) {
      return method.spares(axis) || samplesAlike(to, resize, axis, sampling);
    };
    if (!fits(first) || !fits(first + 1)) continue;
    const Port x = first == 1 ? resize.x : to.into(Layout::ChannelsLast, resize.x);
    const Port sizes =
        to.indices(to.listOf({sizeAfter(to, resize, first), sizeAfter(to, resize, first + 1)}));
    const Shape result =
        to.shapeOf(x).with(1, resize.result[first]).with(2, resize.result[first + 1]);
    if (const std::optional<Port> y = to.tryToAdd(Resize{x, result, sampling, {1, 2}, sizes}))
      return first == 1 ? *y : to.into(Layout::ChannelsFirst, *y);
  }
  return std::nullopt;
}

// Resizing a ramp shows which elements it takes.
Port nearestByGathers(Lowering& to, const Resize& resize, cpu::Sampling sampling) {
  Port x = resize.x;
  for (const int axis : {1, 2}) {
    const Dim size = to.known(to.shapeOf(x)[axis]);
    x = to.gathered(x, axis,
                    integersIn(cpu::resize(tensorOf(countingUp(0, size), {1, 1, size, 1}), 1,
                                           to.known(resize.result[axis]), sampling)));
  }
  return x;
}

// One operand of an Einsum, with a letter for each of its dimensions.
struct Lettered {
  Port tensor;
  std::string letters;
};

Port arranged(Lowering& to, const Lettered& x, const std::string& order) {
  return to.transposed(x.tensor, transformed(order, [&](char letter) {
                         return static_cast<Dim>(x.letters.find(letter));
                       }));
}

// Less the letters that no other tensor has.
Lettered summedUp(Lowering& to, const Lettered& x, const std::string& wanted) {
  Dims axes;
  std::string left;
  for (Dim axis = 0; const char letter : x.letters) {
    if (std::ranges::count(x.letters, letter) > 1) fail("it takes a diagonal");
    wanted.find(letter) == std::string::npos ? axes.push_back(axis) : left.push_back(letter);
    ++axis;
  }
  return {to.summed(x.tensor, axes), left};
}

// As a batch of matrix products.
Lettered contracted(Lowering& to, Lettered a, Lettered b, const std::string& wanted) {
  a = summedUp(to, a, wanted + b.letters);
  b = summedUp(to, b, wanted + a.letters);
  const auto has = [](const std::string& letters, char letter) {
    return letters.find(letter) != std::string::npos;
  };
  std::string batch;
  std::string rows;
  std::string columns;
  std::string inner;
  for (const char letter : a.letters)
    (has(b.letters, letter) ? (has(wanted, letter) ? batch : inner) : rows) += letter;
  for (const char letter : b.letters)
    if (!has(a.letters, letter)) columns += letter;
  const int first = static_cast<int>(batch.size());
  const auto matrices = [&](const Lettered& x, const std::string& down, const std::string& across) {
    const Port y = arranged(to, x, batch + down + across);
    const int middle = first + static_cast<int>(down.size());
    return to.regrouped(y, first, to.rankOf(y),
                        {to.sizeOf(y, first, middle), to.sizeOf(y, middle, to.rankOf(y))});
  };
  std::vector<Size> sizes;
  for (const char letter : rows + columns) {
    const Lettered& owner = has(rows, letter) ? a : b;
    sizes.emplace_back(to.sizeOf(owner.tensor, static_cast<Dim>(owner.letters.find(letter))));
  }
  const Port y = to.add(Product{matrices(a, rows, inner), matrices(b, inner, columns)});
  return {to.regrouped(y, first, first + 2, sizes), batch + rows + columns};
}

}  // namespace

Legalized legalize(Lowering& to, const Convolution& convolution, Lack lack) {
  if (lack == Lack::Layout) return inOtherLayout(to, convolution);
  if (lack == Lack::Groups) return groupByGroup(to, convolution);
  if (lack == Lack::Dilation) return withoutDilation(to, convolution);
  if (lack == Lack::Padding && convolution.transposed) return transposedAndCut(to, convolution);
  Convolution other = convolution;
  if (other.filterLayout == FilterLayout::SpaceGroupMultiplier) {
    other.filter =
        to.reshaped(other.filter, spaceInOut(to.shapeOf(other.filter), other.filterLayout));
    other.filterLayout = FilterLayout::SpaceInOut;
    return to.add(other);
  }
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
  if (lack == Lack::Dilation) return poolByTaps(to, pool);
  if (lack != Lack::Dimensions) return std::nullopt;
  if (pool.slide.dimensions() == 1) return onOneRow(to, pool);
  const bool isVolume = pool.slide.dimensions() == 3 && pool.slide.layout == Layout::ChannelsLast;
  return isVolume ? Legalized(poolInTwoSteps(to, pool)) : std::nullopt;
}

Legalized spellOut(Lowering& to, const Product& product) {
  Product plain = product;
  if (plain.rows == Product::Rows::Flattened) {
    const Term width = to.sizeOf(plain.b, plain.transposesB ? -1 : -2);
    plain.a = to.inShape(plain.a, {to.sizeOf(plain.a, 0, to.rankOf(plain.a)) / width, width});
    plain.rows = Product::Rows::Matrix;
    return to.add(plain);
  }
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

// Two operands at a time.
Legalized spellOut(Lowering& to, const Einsum& einsum) {
  const Equation equation = to.known(Equation::of(einsum, to.graph));
  Lettered total{einsum.operands[0], equation.operands[0]};
  for (std::size_t i = 1; i < einsum.operands.size(); ++i) {
    std::string wanted = equation.result;
    for (const std::string& later : std::span(equation.operands).subspan(i + 1)) wanted += later;
    total = contracted(to, total, {einsum.operands[i], equation.operands[i]}, wanted);
  }
  return arranged(to, summedUp(to, total, equation.result), equation.result);
}

// As a resize of images where one does the same, and else by gathers.
Legalized spellOut(Lowering& to, const Resize& resize) {
  if (const auto* sampling = std::get_if<cpu::Sampling>(&resize.method))
    return sampling->bilinear ? std::nullopt : Legalized(nearestByGathers(to, resize, *sampling));
  const auto& method = std::get<Stretching>(resize.method);
  if (!isFloating(to.typeOf(resize.x)) && method.interpolates())
    fail("{} does not interpolate {} values in the same way", to.builder.name(),
         toString(to.typeOf(resize.x)));
  for (int first = 2; first > 0 && to.rankOf(resize.x) == 4 && method.isPlain(); --first)
    if (Legalized y = resizeImage(to, resize, first)) return y;
  return resizeByTaps(to, resize);
}

}  // namespace grapnel::conversion
