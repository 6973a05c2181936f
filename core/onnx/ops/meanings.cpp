#include "core/onnx/ops/meanings.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/onnx/ops/ops.h"
#include "core/ops/families.h"

namespace grapnel::onnx::read {

using namespace meaning;

namespace {

// Past this, an end of a slice means the end of the dimension.
constexpr Dim kEndless = std::numeric_limits<std::int32_t>::max();

// Of a switch that only some ops, or some versions, have.
bool isOn(const Reading& at, AttributeName name) { return at.node.integerOr(name, 0) != 0; }
Dims listOf(const Reading& at, AttributeName name) { return at.node.attributeOr(name, Dims()); }
std::string wordOf(const Reading& at, AttributeName name) {
  return at.node.attributeOr(name, std::string());
}

template <class T>
T chosenBy(const std::string& word, const std::map<std::string_view, T>& choices, T otherwise) {
  const auto found = choices.find(word);
  return found == choices.end() ? otherwise : found->second;
}

Slide windowOf(const Reading& at, const Dims& usualSize) {
  const std::string padding = wordOf(at, attr::auto_pad);
  const Dims pads = padding == "VALID" ? Dims() : listOf(at, attr::pads);
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Slide slide{{Layout::ChannelsFirst,
               listOf(at, attr::kernel_shape),
               listOf(at, attr::strides),
               listOf(at, attr::dilations),
               {pads.begin(), middle},
               {middle, pads.end()}}};
  if (slide.size.empty()) slide.size = usualSize;
  if (pads.size() % 2 != 0 || !compatible(at.shape(0), Shape::ofRank(slide.dimensions() + 2)))
    fail("its window does not fit the shape {}", toString(at.shape(0)));
  if (padding.starts_with("SAME"))
    slide.padding = padding == "SAME_UPPER" ? Padding::SameUpper : Padding::SameLower;
  slide.roundsUp = isOn(at, attr::ceil_mode);
  return slide;
}

Slide forwards(const Reading& at, const Slide& window) {
  Slide slide = slideOver(at.shape(0), window);
  // Engines disagree on a window that is larger than its input.
  if (slide.padding == Padding::Explicit) std::ranges::replace(slide.output, 0, kUnknown);
  return slide;
}

// 0 for any other.
Dim wholeNumber(double number) {
  constexpr double kLargest = 1024;
  return number >= 1 && number <= kLargest && number == std::floor(number)
             ? static_cast<Dim>(number)
             : 0;
}

Dim scaled(Dim size, double scale) {
  if (scale == 1) return size;
  // For an open size, only these are free of rounding.
  if (const Dim factor = wholeNumber(scale); !isKnown(size) && factor > 0)
    return multiply(size, factor);
  if (const Dim divisor = wholeNumber(1 / scale);
      !isKnown(size) && divisor > 0 && (divisor & (divisor - 1)) == 0)
    return floorDivide(size, divisor);
  // In float32, as the engines compute it.
  const float result = std::floor(static_cast<float>(size) * static_cast<float>(scale));
  return isKnown(size) && result >= 0 && result < static_cast<float>(kEndless) && scale > 0
             ? static_cast<Dim>(result)
             : kUnknown;
}

// Opset 10 has no attribute for either.
Stretching methodOf(const Reading& at) {
  using enum Stretching::Coordinates;
  using enum Stretching::Mode;
  return {.coordinates = chosenBy(wordOf(at, attr::coordinate_transformation_mode),
                                  {{"align_corners", AlignCorners},
                                   {"half_pixel", HalfPixel},
                                   {"pytorch_half_pixel", PytorchHalfPixel},
                                   {"tf_half_pixel_for_nn", TfHalfPixel}},
                                  Asymmetric),
          .mode = at.node.text(attr::mode) != "nearest"
                      ? Linear
                      : chosenBy(wordOf(at, attr::nearest_mode),
                                 {{"", CeilWhenShrinking},
                                  {"ceil", Ceil},
                                  {"floor", Floor},
                                  {"round_prefer_ceil", RoundHalfUp}},
                                 RoundHalfDown)};
}

SliceRange rangeWithin(Dim size, Dim start, Dim end, Dim step) {
  // Going backwards from before the first element, ONNX still takes that one.
  if (step < 0 && !isAtMost(-1, start))
    start = isKnown(start) && isKnown(size) ? std::max(start, -size) : kUnknown;
  return rangeOf(size, start, step > 0 && end >= kEndless ? std::nullopt : std::optional(end),
                 step);
}

}  // namespace

Meaning convolution(const Reading& at) {
  const int filter = at.node.is(op::QLinearConv) ? 3 : 1;
  const Shape weights = unify(at.shape(filter), Shape::ofRank(at.shape(0).rank()));
  Slide window = windowOf(at, shapes::part(weights, 2).dims());
  const bool transposed = at.node.is(op::ConvTranspose);
  if (const Shape given = listOf(at, attr::output_shape); given.rank() > 0)
    for (int item = -window.dimensions(); item < 0; ++item) window.output.push_back(given[item]);
  return Convolution{at.input(0),
                     at.input(filter),
                     at.optional(inputIndex(at.node, attr::B)),
                     transposed ? slideBack(at.shape(0), window, listOf(at, attr::output_padding))
                                : forwards(at, window),
                     FilterLayout::OutInSpace,
                     at.node.integer(attr::group),
                     transposed};
}

Meaning pool(const Reading& at) {
  return Pool{at.input(0), at.node.is(op::MaxPool) ? Pooling::Max : Pooling::Average,
              forwards(at, windowOf(at, {})), isOn(at, attr::count_include_pad),
              at.outputCount() > 1};
}

Meaning globalPool(const Reading& at) {
  const Shape& x = at.shape(0);
  return Reduce{at.input(0),
                at.node.is(op::GlobalMaxPool) ? cpu::Reduction::Max : cpu::Reduction::Mean,
                {x.rank() >= 2 ? std::optional(countingUp(2, x.rank())) : std::nullopt},
                /*keepsDims=*/true};
}

Meaning gemm(const Reading& at) {
  // From this version on, A has any rank, and a beta of 0 leaves C out.
  const bool isGeneral = at.node.op->version >= 29;
  const double beta = at.real(attr::beta);
  return Product{
      at.input(0),
      at.input(1),
      isOn(at, attr::transA) && at.shape(0).rank() != 1,
      isOn(at, attr::transB),
      isGeneral && at.shape(0).rank() != 2 ? Product::Rows::Batched : Product::Rows::Matrix,
      isGeneral && beta == 0 ? std::nullopt : at.optional(2),
      at.real(attr::alpha),
      beta};
}

Meaning quantizedMatMul(const Reading& at) { return Product{at.input(0), at.input(3)}; }
Meaning einsum(const Reading& at) {
  return Einsum{at.node.text(attr::equation), at.inputs(0, at.node.inputCount())};
}

Meaning batchNorm(const Reading& at) {
  const std::optional<Norm> norm = at.node.reader().norm(at.node);
  if (!norm) fail("its statistics are not those of each channel");
  return *norm;
}

Meaning groupNorm(const Reading& at) {
  return GroupNorm{at.input(0), at.input(1), at.input(2),
                   at.node.is(op::GroupNormalization)
                       ? std::optional(at.node.integer(attr::num_groups))
                       : std::nullopt,
                   at.real(attr::epsilon)};
}

Meaning layerNorm(const Reading& at) {
  return LayerNorm{at.input(0),
                   at.input(1),
                   at.optional(2),
                   at.axis(attr::axis),
                   at.real(attr::epsilon),
                   at.node.is(op::LayerNormalization) ? Centering::Mean : Centering::None,
                   typeNumbered(at.node.integer(attr::stash_type))};
}

Meaning softmax(const Reading& at) {
  using enum Softmax::Gives;
  const Softmax::Gives gives =
      at.node.is(op::Softmax) ? Shares : (at.node.is(op::Hardmax) ? Winner : Logarithms);
  return Softmax{at.input(0), at.axis(attr::axis), gives, /*spansRest=*/at.node.op->version < 13};
}

Meaning elementwise(const Reading& at) {
  const Node& node = at.node;
  Elementwise work = std::get<Elementwise>(readers::elementwise(at));
  work.coefficients = {node.attributeOr(attr::alpha, 1.0F),
                       node.attributeOr(node.is(op::Selu) ? attr::gamma : attr::beta, 0.0F)};
  work.averages = node.is(op::Mean);
  if (isOn(at, attr::fmod)) work.function = Pointwise::Remainder;
  if (wordOf(at, attr::approximate) == "tanh") work.function = Pointwise::GeluByTanh;
  return work;
}

Meaning clip(const Reading& at) {
  return Clip{at.input(0), valueOf(at, attr::min), valueOf(at, attr::max)};
}

Meaning cast(const Reading& at) {
  return Cast{at.input(0), at.node.is(op::Cast) ? typeNumbered(at.node.integer(attr::to))
                                                : at.graph.typeOf(at.input(1)).dtype};
}

Meaning quantize(const Reading& at) {
  const bool reverses = at.node.is(op::DequantizeLinear);
  DType to = typeNumbered(at.node.integerOr(attr::output_dtype, 0));
  if (!reverses && at.has(2)) to = at.graph.typeOf(at.input(2)).dtype;
  if (to == DType::Unknown && reverses) to = at.graph.typeOf(at.input(1)).dtype;
  if (to == DType::Unknown && !reverses && !at.has(2)) to = DType::UInt8;
  return Quantize{at.input(0),
                  {at.input(1)},
                  {at.optional(2)},
                  {at.node.integerOr(attr::axis, 1), {attr::axis}},
                  at.node.integerOr(attr::block_size, 0),
                  to,
                  reverses};
}

Meaning reduce(const Reading& at) {
  using enum Pointwise;
  using cpu::Reduction;
  static const std::map<std::string_view, Reduce> kByOp = {
      {op::ReduceL1, {.before = Abs}},
      {op::ReduceL2, {.before = Square, .after = Sqrt}},
      {op::ReduceLogSum, {.after = Log}},
      {op::ReduceLogSumExp, {.before = Exp, .after = Log}},
      {op::ReduceMax, {.reduction = Reduction::Max}},
      {op::ReduceMean, {.reduction = Reduction::Mean}},
      {op::ReduceMin, {.reduction = Reduction::Min}},
      {op::ReduceProd, {.reduction = Reduction::Product}},
      {op::ReduceSumSquare, {.before = Square}}};
  Reduce work = chosenBy(at.node.op->name, kByOp, Reduce());
  work.x = at.input(0);
  work.keepsDims = isOn(at, attr::keepdims);
  work.axes = integersOf(at, attr::axes);
  const bool namesNone = !hasParameter(at, attr::axes) || work.axes.values == Dims();
  work.axes.values = namedAxes(at);
  if (namesNone && work.axes.values)
    work.axes = {countingUp(0, isOn(at, attr::noop_with_empty_axes) ? 0 : at.shape(0).rank())};
  return work;
}

Meaning argExtreme(const Reading& at) {
  return ArgExtreme{at.input(0), at.axis(attr::axis), at.node.is(op::ArgMax),
                    isOn(at, attr::keepdims), isOn(at, attr::select_last_index)};
}

Meaning cumulate(const Reading& at) {
  const Integers axis = integersOf(at, attr::axis);
  return Cumulate{at.input(0),
                  {axis.single(), axis.slot},
                  {at.node.is(op::CumSum) ? Pointwise::Add : Pointwise::Mul,
                   isOn(at, attr::exclusive), isOn(at, attr::reverse)}};
}

Meaning topK(const Reading& at) {
  return TopK{at.input(0), integersOf(at, at.has(1) ? attr::K : attr::k).single(),
              at.node.integer(attr::axis)};
}

Meaning identity(const Reading& at) { return Identity{at.input(0)}; }
Meaning dropout(const Reading& at) { return Dropout{at.input(0), at.value(2)}; }

Meaning reshape(const Reading& at) {
  return Reshape{at.input(0), integersOf(at, attr::shape), !isOn(at, attr::allowzero),
                 /*infersBesideZero=*/false};
}

Meaning flatten(const Reading& at) { return Flatten{at.input(0), at.node.integer(attr::axis)}; }

Meaning squeeze(const Reading& at) {
  if (!hasParameter(at, attr::axes)) return Squeeze{at.input(0), {Dims()}};
  Integers axes = integersOf(at, attr::axes);
  // Engines disagree on an empty list.
  axes.values = axes.values == Dims() ? std::nullopt : namedAxes(at);
  return Squeeze{at.input(0), axes};
}

Meaning unsqueeze(const Reading& at) { return Unsqueeze{at.input(0), integersOf(at, attr::axes)}; }

Meaning transpose(const Reading& at) {
  const Dims* order = at.node.reader().permutation(at.graph, at.node);
  return Transpose{at.input(0), {order ? std::optional(*order) : std::nullopt}};
}

Meaning moveBlocks(const Reading& at) {
  return MoveBlocks{at.input(0),
                    {at.node.integer(attr::blocksize), Layout::ChannelsFirst,
                     at.node.is(op::DepthToSpace), wordOf(at, attr::mode) == "CRD"}};
}

Meaning resize(const Reading& at) {
  const Shape& x = at.shape(0);
  const std::optional<Dims> axes = namedAxes(at);
  const std::optional<Dims> sizes = integersOf(at, attr::sizes).values;
  const auto scales = realsOf(at, attr::scales);
  Stretching method = methodOf(at);
  const bool bySizes = axes && sizes && sizes->size() == axes->size();
  const bool byScales = axes && scales && scales->size() == axes->size() &&
                        wordOf(at, attr::coordinate_transformation_mode) != "tf_crop_and_resize";
  if ((!bySizes && !byScales) ||
      at.node.attributeOr<std::string>(attr::keep_aspect_ratio_policy, "stretch") != "stretch")
    return Resize{at.input(0), Shape::ofRank(x.rank()), method};
  Dims result = x.dims();
  method.scales.assign(x.rank(), 1);
  for (std::size_t i = 0; const Dim axis : *axes) {
    const Dim size = result[axis] = bySizes ? (*sizes)[i] : scaled(x[axis], (*scales)[i]);
    const float ratio =
        isKnown(size) && x[axis] > 0 ? static_cast<float>(size) / static_cast<float>(x[axis]) : 0;
    method.scales[axis] = bySizes ? ratio : (*scales)[i];
    ++i;
  }
  return Resize{at.input(0), result, method};
}

Meaning shape(const Reading& at) {
  return Measure{at.input(0), Measure::Gives::Sizes, at.node.integerOr(attr::start, 0),
                 at.node.integerOr(attr::end, kMaxRank)};
}

Meaning range(const Reading& at) {
  return Range{valueOf(at, attr::start), valueOf(at, attr::limit), valueOf(at, attr::delta)};
}

Meaning fill(const Reading& at) {
  return Fill{integersOf(at, attr::input),
              {.constant = at.node.attributeOr(attr::value, Value::of(0).constant)}};
}

Meaning expand(const Reading& at) { return Expand{at.input(0), integersOf(at, attr::shape)}; }
Meaning tile(const Reading& at) { return Tile{at.input(0), integersOf(at, attr::repeats)}; }

Meaning oneHot(const Reading& at) {
  return OneHot{at.input(0),
                integersOf(at, attr::depth).single(),
                at.node.integer(attr::axis),
                {at.input(2)},
                Negatives::CountFromEnd};
}

Meaning triangle(const Reading& at) {
  return Triangle{at.input(0), at.has(1) ? integersOf(at, attr::k).single() : 0,
                  isOn(at, attr::upper)};
}

Meaning concat(const Reading& at) {
  return Concat{at.inputs(0, at.node.inputCount()), at.axis(attr::axis)};
}

Meaning split(const Reading& at) {
  using enum Split::Parts;
  Split work{at.input(0), at.axis(attr::axis), at.outputCount(), Given,
             integersOf(at, attr::split)};
  if (!hasParameter(at, attr::split) || work.sizes.values == Dims())
    work.parts = at.node.findAttribute(attr::num_outputs) || isKnown(at.shape(0)[work.axis.value])
                     ? RoundedUp
                     : Equal;
  return work;
}

Meaning slice(const Reading& at) {
  const Shape& x = at.shape(0);
  Slice::Bounds bounds{integersOf(at, attr::starts), integersOf(at, attr::ends),
                       integersOf(at, attr::steps), integersOf(at, attr::axes)};
  auto& [starts, ends, steps, axes] = bounds;
  axes.values = starts.values || hasParameter(at, attr::axes) ? namedAxes(at) : std::nullopt;
  axes.slot.dtype = starts.slot.dtype;
  if (!starts.values || !axes.values) return Slice{.x = at.input(0), .bounds = bounds};
  const std::size_t count = starts.values->size();
  if (!hasParameter(at, attr::axes)) axes.values->resize(std::min(axes.values->size(), count));
  if (!hasParameter(at, attr::steps)) steps.values = Dims(count, 1);
  if (!ends.values || !steps.values) return Slice{.x = at.input(0), .bounds = bounds};
  if (axes.values->size() != count || ends.values->size() != count || steps.values->size() != count)
    fail("its starts, ends, axes and steps differ in length");
  std::vector<SliceRange> ranges;
  for (const Dim size : x.dims()) ranges.push_back({0, 1, size});
  for (std::size_t i = 0; const Dim axis : *axes.values) {
    ranges[axis] = rangeWithin(x[axis], (*starts.values)[i], (*ends.values)[i], (*steps.values)[i]);
    ++i;
  }
  return Slice{.x = at.input(0), .ranges = ranges, .bounds = bounds};
}

Meaning pad(const Reading& at) {
  using enum PadMode;
  static const std::map<std::string_view, PadMode> kModes = {
      {"constant", Constant}, {"edge", Edge}, {"reflect", Reflect}, {"wrap", Wrap}};
  const std::string& mode = at.node.text(attr::mode);
  if (!kModes.contains(mode)) fail("there is no mode {}", mode);
  Pad work{.x = at.input(0), .mode = kModes.at(mode)};
  if (at.shape(2).elements() != 0)
    work.filler =
        valueOf(at, at.node.findAttribute(attr::value) ? attr::value : attr::constant_value);
  const std::optional<Dims> pads = integersOf(at, attr::pads).values;
  const std::optional<Dims> axes = namedAxes(at);
  if (!pads || !axes || pads->size() != 2 * axes->size()) return work;
  Margins& margins =
      work.margins.emplace(Margins{Dims(at.shape(0).rank()), Dims(at.shape(0).rank())});
  for (std::size_t i = 0; i < axes->size(); ++i) {
    margins.before[(*axes)[i]] = (*pads)[i];
    margins.after[(*axes)[i]] = (*pads)[i + axes->size()];
  }
  return work;
}

Meaning gather(const Reading& at) {
  return Gather{at.input(0), at.input(1), at.axis(attr::axis), 0, Negatives::CountFromEnd};
}

Meaning gatherNd(const Reading& at) {
  return GatherNd{at.input(0), at.input(1), at.node.integerOr(attr::batch_dims, 0),
                  Negatives::CountFromEnd};
}

Meaning nonZero(const Reading& at) { return NonZero{at.input(0), /*byDimension=*/true}; }

}  // namespace grapnel::onnx::read
