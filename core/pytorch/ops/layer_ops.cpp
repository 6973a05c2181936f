// Convolutions, pools, products and resizes: their readers and formulas, and then their rows.
#include "core/pytorch/ops/table.h"

namespace grapnel::pytorch {
namespace layers {
namespace {

using namespace meaning;
using cpu::Reduction;

// The number in a name such as "max_pool2d".
int dimensionsOf(const Reading& at) {
  const std::string& name = at.node.op->name;
  const std::size_t digit = name.find_first_of("123");
  return digit == std::string::npos ? at.shape(1).rank() - 2 : name[digit] - '0';
}

Slide windowOf(const Reading& at, Port x, const Dims& size) {
  const int count = dimensionsOf(at);
  const Shape& shape = at.graph.typeOf(x).shape;
  if (count < 1 || shape.rank() != count + 2 || std::ssize(size) != count)
    fail("its window does not fit the shape {}", toString(shape));
  const std::string padding = wordOf(at, attr::padding);
  const Dims pads = padding.empty() ? listOf(at, attr::padding, count) : Dims();
  Slide slide{{Layout::ChannelsFirst, size, listOf(at, attr::stride, count),
               listOf(at, attr::dilation, count), pads, pads}};
  if (padding == "same") slide.padding = Padding::SameUpper;
  slide.roundsUp = isOn(at, attr::ceil_mode);
  return slide;
}

Meaning convolutionOf(const Reading& at, Port x) {
  const Slide window = windowOf(at, x, shapes::part(at.shape(1), 2).dims());
  const bool transposed = isGiven(at, attr::transposed) ? isOn(at, attr::transposed)
                                                        : isGiven(at, attr::output_padding);
  const Shape& shape = at.graph.typeOf(x).shape;
  return Convolution{
      x,
      tensorOf(at, attr::weight),
      maybeTensor(at, attr::bias),
      transposed ? slideBack(shape, window, listOf(at, attr::output_padding, window.dimensions()))
                 : slideOver(shape, window),
      FilterLayout::OutInSpace,
      integerOf(at, attr::groups),
      transposed};
}

// The indices that a pool may also give count in PyTorch's own way, and are left out.
Meaning poolOf(const Reading& at, Port x) {
  if (isGiven(at, attr::divisor_override)) fail("Grapnel does not take a divisor_override");
  Slide window = windowOf(at, x, listOf(at, attr::kernel_size, dimensionsOf(at)));
  if (window.strides.empty()) window.strides = window.size;
  return Pool{x, isGiven(at, attr::count_include_pad) ? Pooling::Average : Pooling::Max,
              slideOver(at.graph.typeOf(x).shape, window), isOn(at, attr::count_include_pad)};
}

template <Meaning (*kRead)(const Reading&, Port)>
Meaning ofBatch(const Reading& at) {
  if (at.outputCount() > 1) fail("it has further results");
  return kRead(at, at.input(0));
}

template <Meaning (*kRead)(const Reading&, Port)>
Ports ofAnyImage(Composer& to, const Reading& at) {
  if (rankOf(at) == dimensionsOf(at) + 2) return {to.add(kRead(at, at.input(0)))};
  return {to.squeezed(to.add(kRead(at, to.unsqueezed(at.input(0), 0))), 0)};
}

bool averages(const Reading& at) { return at.node.op->name.find("avg") != std::string::npos; }

Meaning globalPool(const Reading& at) {
  const int count = dimensionsOf(at);
  if (listOf(at, attr::output_size, count) != Dims(count, 1) || at.outputCount() > 1)
    fail("it has several windows");
  return Reduce{at.input(0),
                averages(at) ? Reduction::Mean : Reduction::Max,
                {countingUp(axisOf(at, -count), rankOf(at))},
                /*keepsDims=*/true};
}

// Its windows may overlap and differ in length, so each of their taps is gathered.
Term pooledAlong(Composer& to, Term x, int axis, Dim count, bool isAverage) {
  if (count == 1) return to.reduced(isAverage ? Reduction::Mean : Reduction::Max, x, {axis});
  const Dim size = to.known(to.shapeOf(x)[axis]);
  if (count == size) return x;
  if (count < 1 || size < 1 || count > (1 << 24) / size) fail("its output_size does not fit");
  const auto first = [&](Dim window) { return window * size / count; };
  const auto length = [&](Dim window) {
    return ceilDivide((window + 1) * size, count) - first(window);
  };
  const Dims windows = countingUp(0, count);
  std::optional<Term> total;
  for (Dim tap = 0; tap < std::ranges::max(transformed(windows, length)); ++tap) {
    Term own = to.gathered(x, axis, transformed(windows, [&](Dim window) {
                             return first(window) + std::min(tap, length(window) - 1);
                           }));
    const auto shares = transformed(windows, [&](Dim window) {
      return tap < length(window) ? 1 / static_cast<double>(length(window)) : 0;
    });
    if (isAverage)
      own = own *
            to.along(to.constant(Tensor::of(to.typeOf(x), {count}, shares)), axis, to.rankOf(x));
    total = total ? combine(isAverage ? Pointwise::Add : Pointwise::Maximum, *total, own) : own;
  }
  return {to.known(total)};
}

Ports adaptivePool(Composer& to, const Reading& at) {
  const int first = axisOf(at, -dimensionsOf(at));
  const Dims counts = listOf(at, attr::output_size, dimensionsOf(at));
  if (std::ssize(counts) != dimensionsOf(at)) fail("its output_size does not fit");
  Dims window;
  for (int axis = first; const Dim count : counts)
    if (const Dim size = at.shape(0)[axis++]; count > 0 && size > 0 && size % count == 0)
      window.push_back(size / count);
  if (first == 2 && window.size() == counts.size() && product(window) > 1)
    return {to.add(Pool{at.input(0), averages(at) ? Pooling::Average : Pooling::Max,
                        slideOver(at.shape(0), {{Layout::ChannelsFirst, window, window}})})};
  Term x = to[at.input(0)];
  for (int axis = first; const Dim count : counts)
    x = pooledAlong(to, x, axis++, count, averages(at));
  return {x};
}

Meaning linear(const Reading& at) {
  if (at.shape(1).rank() != 2) fail("its weight is no matrix");
  return Product{.a = at.input(0),
                 .b = at.input(1),
                 .transposesB = true,
                 .addend = maybeTensor(at, attr::bias)};
}

Meaning productAndSum(const Reading& at) {
  const double beta = realOf(at, attr::beta);
  return Product{.a = at.input(1),
                 .b = at.input(2),
                 .addend = beta == 0 ? std::nullopt : std::optional(at.input(0)),
                 .alpha = realOf(at, attr::alpha),
                 .beta = beta == 0 ? 1 : beta};
}

Meaning einsum(const Reading& at) {
  std::string equation = wordOf(at, attr::equation);
  std::erase(equation, ' ');
  return Einsum{equation, tensorsOf(at, attr::tensors)};
}

Ports outerProduct(Composer& to, const Reading& at) {
  return {to.unsqueezed(at.input(0), 1) * at.input(1)};
}

Stretching methodOf(const Reading& at) {
  using enum Stretching::Coordinates;
  const auto says = [&](std::string_view word) {
    return at.node.op->name.find(word) != std::string::npos;
  };
  if (says("nearest")) return {.coordinates = says("exact") ? TfHalfPixel : Asymmetric};
  // With antialiasing, PyTorch follows Pillow.
  return {.coordinates = isOn(at, attr::align_corners) ? AlignCorners : HalfPixel,
          .mode = says("cubic") ? Stretching::Mode::Cubic : Stretching::Mode::Linear,
          .cubicCoefficient = says("_aa") ? -0.5 : -0.75,
          .antialiases = says("_aa"),
          .excludesOutside = says("_aa")};
}

// Empty where the sizes alone tell them.
std::vector<double> scalesOf(const Reading& at) {
  std::vector<double> scales = realsOf(at, attr::scale_factors);
  for (const AttributeName name : {attr::scales, attr::scales_d, attr::scales_h, attr::scales_w})
    if (isGiven(at, name)) scales.push_back(realOf(at, name));
  return scales;
}

Dim scaled(Dim size, double scale) {
  if (scale >= 1 && scale <= 1024 && scale == std::floor(scale))
    return multiply(size, static_cast<Dim>(scale));
  const double result = std::floor(static_cast<double>(size) * scale);
  return isKnown(size) && result >= 0 && result < Composer::kEnd ? static_cast<Dim>(result)
                                                                 : kUnknown;
}

Meaning upsample(const Reading& at) {
  const Shape& x = at.shape(0);
  const int count = dimensionsOf(at);
  const std::vector<double> scales = scalesOf(at);
  const Integers sizes =
      isGiven(at, attr::output_size) ? integersOf(at, attr::output_size) : Integers();
  if (x.rank() != count + 2 || (!scales.empty() && std::ssize(scales) != count) ||
      (sizes.values ? std::ssize(*sizes.values) != count : scales.empty()))
    fail("its sizes do not fit the shape {}", toString(x));
  Stretching method = methodOf(at);
  method.scales = {1, 1};
  Dims result{x[0], x[1]};
  for (int item = 0; item < count; ++item) {
    const Dim before = x[item + 2];
    const Dim after =
        result.emplace_back(sizes.values ? (*sizes.values)[item] : scaled(before, scales[item]));
    const bool isRatio =
        scales.empty() ||
        (method.coordinates == Stretching::Coordinates::AlignCorners && isKnown(before));
    const double ratio =
        after > 0 && before > 0 ? static_cast<float>(after) / static_cast<float>(before) : 0;
    method.scales.push_back(isRatio ? ratio : scales[item]);
  }
  return Resize{at.input(0), result, method, countingUp(2, x.rank()), sizes.tensor};
}

// PyTorch multiplies a place by the step where other engines divide by the scale, so that at some
// sizes they round to different neighbours.
Ports nearest(Composer& to, const Reading& at) {
  const Resize resize = std::get<Resize>(upsample(at));
  const auto& method = std::get<Stretching>(resize.method);
  if (!shapes::part(at.shape(0), 2).isComplete() || !shapes::part(resize.result, 2).isComplete())
    return {to.add(resize)};
  const std::vector<double> scales = scalesOf(at);
  std::vector<Dims> places;
  bool agrees = true;
  for (int axis = 2; axis < rankOf(at); ++axis) {
    const Dim before = at.shape(0)[axis];
    const Dim after = resize.result[axis];
    if (before < 1 || after > 1 << 20)
      fail("its sizes do not fit the shape {}", toString(at.shape(0)));
    const float step = scales.empty() ? static_cast<float>(before) / static_cast<float>(after)
                                      : static_cast<float>(1 / scales[axis - 2]);
    const float shift = method.coordinates == Stretching::Coordinates::Asymmetric ? 0 : 0.5;
    places.push_back(transformed(countingUp(0, after), [&](Dim place) {
      const float source = (static_cast<float>(place) + shift) * step;
      return before == after
                 ? place
                 : static_cast<Dim>(std::clamp(source, 0.0F, static_cast<float>(before - 1)));
    }));
    agrees = agrees && places.back() == samplesOf(method, axis, before, after).lower;
  }
  if (agrees) return {to.add(resize)};
  Term x = to[at.input(0)];
  for (int axis = 2; const Dims& own : places) x = to.gathered(x, axis++, own);
  return {x};
}

Meaning gridSample(const Reading& at) {
  using enum GridSample::Mode;
  const Dim mode = integerOf(at, attr::interpolation_mode);
  return GridSample{
      at.input(0), at.input(1), mode == 0 ? Linear : (mode == 1 ? Nearest : Cubic),
      static_cast<GridSample::Outside>(std::clamp<Dim>(integerOf(at, attr::padding_mode), 0, 2)),
      isOn(at, attr::align_corners)};
}

Meaning pixelShuffle(const Reading& at) {
  const bool toSpace = isGiven(at, attr::upscale_factor);
  if (rankOf(at) != 4) fail("Grapnel shuffles images of 4 dimensions");
  return MoveBlocks{at.input(0),
                    {integerOf(at, toSpace ? attr::upscale_factor : attr::downscale_factor),
                     Layout::ChannelsFirst, toSpace, /*innermost=*/true}};
}

Ports channelShuffle(Composer& to, const Reading& at) {
  const Dim groups = integerOf(at, attr::groups);
  const Dim channels = to.known(at.shape(0)[1]);
  const Term grouped =
      to.regrouped(at.input(0), 1, 2, {groups, to.known(floorDivide(channels, groups))});
  return {to.regrouped(to.moved(grouped, 1, 2), 1, 3, {channels})};
}

}  // namespace
}  // namespace layers

std::span<const OpRow> layerRows() {
  using enum Category;
  using namespace layers;
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::conv1d, op::conv2d, op::conv3d, op::conv_transpose1d, op::conv_transpose2d,
      op::conv_transpose3d, op::convolution}, Category::Convolution,
      either(ofBatch<convolutionOf>, ofAnyImage<convolutionOf>), kChannelsFirst},
    {{op::avg_pool1d, op::avg_pool2d, op::avg_pool3d, op::max_pool1d, op::max_pool2d,
      op::max_pool2d_with_indices, op::max_pool3d, op::max_pool3d_with_indices}, Category::Pooling,
      either(ofBatch<poolOf>, ofAnyImage<poolOf>), kChannelsFirst},
    {{op::_adaptive_avg_pool2d, op::_adaptive_avg_pool3d, op::adaptive_avg_pool1d,
      op::adaptive_avg_pool2d, op::adaptive_avg_pool3d, op::adaptive_max_pool1d,
      op::adaptive_max_pool2d, op::adaptive_max_pool3d}, Category::Pooling,
      either(globalPool, adaptivePool), kChannelsFirst},
    {{op::linear}, MatrixProduct, means(linear)},
    {{op::bmm, op::dot, op::matmul, op::mm, op::mv}, MatrixProduct, means(readers::matMul)},
    {{op::addmm, op::baddbmm}, MatrixProduct, means(productAndSum)},
    {{op::einsum}, MatrixProduct, means(einsum)},
    {{op::outer}, MatrixProduct, follows(outerProduct)},
    {{op::_upsample_bicubic2d_aa, op::_upsample_bilinear2d_aa, op::upsample_bicubic2d,
      op::upsample_bilinear2d, op::upsample_linear1d, op::upsample_trilinear3d}, Reshaping,
      means(upsample), kChannelsFirst},
    {{op::_upsample_nearest_exact1d, op::_upsample_nearest_exact2d, op::_upsample_nearest_exact3d,
      op::upsample_nearest1d, op::upsample_nearest2d, op::upsample_nearest3d}, Reshaping,
      follows(nearest), kChannelsFirst},
    {{op::grid_sampler, op::grid_sampler_2d, op::grid_sampler_3d}, Reshaping, means(gridSample),
      kChannelsFirst},
    {{op::pixel_shuffle, op::pixel_unshuffle}, Reshaping, means(pixelShuffle), kChannelsFirst},
    {{op::channel_shuffle}, Reshaping, follows(channelShuffle), kChannelsFirst},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::pytorch
