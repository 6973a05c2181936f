// Convolutions and pools.
#include <algorithm>

#include "core/ops/families.h"
#include "core/ops/formulas.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/reference/layers.h"
#include "kernels/transpose.h"

namespace grapnel::meaning {

namespace {

constexpr Dim kLargestWindow = 1 << 24;

bool isMalformed(const Slide& slide) {
  const auto strays = [](const Dims& values, Dim least) {
    return std::ranges::any_of(values, [&](Dim value) {
      return isKnown(value) && (value < least || value > kLargestWindow);
    });
  };
  return strays(slide.size, 1) || strays(slide.strides, 1) || strays(slide.dilations, 1) ||
         strays(slide.padBefore, 0) || strays(slide.padAfter, 0);
}

// A list that is left out has its usual values.
Slide withDefaults(Slide slide) {
  for (const auto& [list, usual] : {std::pair{&slide.strides, 1},
                                    {&slide.dilations, 1},
                                    {&slide.padBefore, 0},
                                    {&slide.padAfter, 0}}) {
    if (list->empty()) list->assign(slide.size.size(), usual);
    if (list->size() != slide.size.size() || list->empty())
      fail("its strides, dilations or paddings do not fit its window");
  }
  return slide;
}

void padEvenly(Slide& slide, int item, Dim total) {
  total = isKnown(total) ? std::max<Dim>(total, 0) : kUnknown;
  const bool upper = slide.padding == Padding::SameUpper;
  (upper ? slide.padBefore : slide.padAfter)[item] = floorDivide(total, 2);
  (upper ? slide.padAfter : slide.padBefore)[item] = subtract(total, floorDivide(total, 2));
}

Dim countWindows(Slide& slide, int item, Dim input) {
  const Dim stride = slide.strides[item];
  if (slide.padding != Padding::Explicit) {
    const Dim count = ceilDivide(input, stride);
    padEvenly(slide, item,
              stride == 1 ? slide.reach(item) : subtract(slide.span(item, count), input));
    return count;
  }
  const Dim places =
      add(input, subtract(add(slide.padBefore[item], slide.padAfter[item]), slide.reach(item)));
  if (!slide.roundsUp || (stride == 1 && !isKnown(places))) return ceilDivide(places, stride);
  if (isKnown(places) && places < 1) return kUnknown;
  // The last window must start within the data.
  return smaller(add(ceilDivide(subtract(places, 1), stride), 1),
                 ceilDivide(add(input, slide.padBefore[item]), stride));
}

// Engines round differently where a strided window is larger than its input. So the formula for an
// open size is only presumed, unless a window is sure to fit.
void presumeStridedSizes(const Slide& slide, TensorType& result) {
  const Shape likely = result.shape;
  for (int item = 0; slide.padding == Padding::Explicit && item < slide.dimensions(); ++item)
    if (const Dim size = slide.output[item];
        !isKnown(size) && slide.strides[item] != 1 && (slide.roundsUp || !isAtMost(1, size)))
      result.shape = result.shape.with(slide.axisOf(item), kUnknown);
  if (result.shape != likely) result.presumeShape(likely);
}

// Generates the layer anew only if x has another shape, or the weights are other tensors.
template <class Prepare>
Tensor throughLayer(const Execution& at, const Tensor& x, Tensors weights, Prepare prepare) {
  struct Prepared {
    Dims input;
    Tensors weights;
    onednn::Layer layer;
  };
  const auto address = [](const Tensor& tensor) { return std::pair(tensor.data(), tensor.dims()); };
  const auto* known = std::any_cast<Prepared>(&at.call.memo);
  if (!known || known->input != x.dims() ||
      !std::ranges::equal(known->weights, weights, {}, address, address))
    known = &at.call.memo.emplace<Prepared>(Prepared{x.dims(), std::move(weights), prepare()});
  return known->layer(x);
}

// As the kernels take it.
Tensor filterOf(const Convolution& convolution, const Execution& at) {
  const Tensor& filter = at[convolution.filter];
  const Shape dims = spaceInOut(filter.dims(), convolution.filterLayout);
  if (!dims.isComplete() || shapes::part(dims, 0, -2).dims() != convolution.slide.size ||
      misfit(convolution, at.sketch.graph))
    fail("a filter of shape {} does not fit an input of shape {}", toString(filter.dims()),
         toString(at[convolution.x].dims()));
  const Dims order = orderOf(convolution.filterLayout, filter.rank());
  return (std::ranges::is_sorted(order) ? filter : transpose(filter, order)).reshaped(dims.dims());
}

// The gradient of a convolution. Unless the node names its sizes, that one has no padding, and its
// result is then cut or filled up.
Tensor convolveBack(const Convolution& convolution, const Execution& at) {
  const Tensor& x = at[convolution.x];
  const Slide slide = fitted(convolution.slide, x.dims());
  const auto gradient =
      onednn::takes(x) ? onednn::convolutionInputGradient : reference::convolutionInputGradient;
  Dims dims = at.resultDims();
  if (convolution.sizes.tensor) return gradient(dims, filterOf(convolution, at), x, slide);
  Window plain = slide;
  Margins cuts{Dims(x.rank()), Dims(x.rank())};
  for (int item = 0; item < slide.dimensions(); ++item) {
    const int axis = slide.axisOf(item);
    plain.padBefore[item] = plain.padAfter[item] = 0;
    dims[axis] = slide.span(item, x.dims()[axis]);
    cuts.before[axis] = -slide.padBefore[item];
    cuts.after[axis] = add(subtract(slide.output[item], dims[axis]), slide.padBefore[item]);
  }
  return padded(gradient(dims, filterOf(convolution, at), x, plain), cuts, scalarLike(x, 0));
}

}  // namespace

Slide slideOver(const Shape& x, Slide slide) {
  slide = withDefaults(std::move(slide));
  slide.output.assign(slide.size.size(), kUnknown);
  const bool fits = !isMalformed(slide);
  for (int item = 0; fits && item < slide.dimensions(); ++item)
    slide.output[item] = countWindows(slide, item, x[slide.axisOf(item)]);
  return slide;
}

Slide slideBack(const Shape& x, Slide slide, const Dims& extra) {
  slide = withDefaults(std::move(slide));
  const bool isGiven = !slide.output.empty();
  const bool fits = !isMalformed(slide);
  slide.output.resize(slide.size.size(), kUnknown);
  for (int item = 0; fits && item < slide.dimensions(); ++item) {
    const Dim input = x[slide.axisOf(item)];
    const Dim whole = add(slide.span(item, input), std::max<Dim>(Shape(extra)[item], 0));
    Dim& output = slide.output[item];
    if (!isGiven && slide.padding == Padding::Explicit) {
      output = subtract(whole, add(slide.padBefore[item], slide.padAfter[item]));
      continue;
    }
    if (!isGiven) output = multiply(input, slide.strides[item]);
    padEvenly(slide, item, subtract(whole, output));
  }
  return slide;
}

Slide checked(Slide slide) {
  if (isMalformed(slide) || !allKnown(slide.size) || !allKnown(slide.strides) ||
      !allKnown(slide.dilations))
    fail("its strides, dilations, paddings or window are malformed");
  return slide;
}

Slide fitted(Slide slide, const Dims& x) {
  if (std::ssize(x) != slide.dimensions() + 2)
    fail("its window does not fit the shape {}", toString(x));
  if (!Shape(checked(slide).output).isComplete() || !allKnown(slide.padBefore) ||
      !allKnown(slide.padAfter))
    fail("its window is larger than the input, of shape {}", toString(x));
  return slide;
}

std::optional<Slide> withMargins(Slide slide, const Margins& margins) {
  for (const auto& [added, own] :
       {std::pair{&margins.before, &slide.padBefore}, {&margins.after, &slide.padAfter}}) {
    if (added->size() != own->size() + 2 || added->front() != 0 ||
        (*added)[slide.channelAxis()] != 0 || std::ranges::min(*added) < 0)
      return std::nullopt;
    for (int item = 0; item < slide.dimensions(); ++item)
      (*own)[item] = add((*own)[item], (*added)[slide.axisOf(item)]);
  }
  return slide;
}

bool padsAsSame(const Shape& x, const Slide& slide) {
  if (slide.padding == Padding::SameUpper) return true;
  Slide same = slide;
  same.padding = Padding::SameUpper;
  same = slideOver(x, same);
  for (int item = 0; item < slide.dimensions(); ++item) {
    const bool endsAlike = slide.strides[item] == 1 ? same.padAfter[item] == slide.padAfter[item]
                                                    : same.output[item] == slide.output[item];
    if (!isKnown(same.padBefore[item]) || same.padBefore[item] != slide.padBefore[item] ||
        !endsAlike)
      return false;
  }
  return true;
}

Dims orderOf(FilterLayout layout, int rank) {
  using enum FilterLayout;
  if (layout == SpaceInOut || layout == SpaceGroupMultiplier) return countingUp(0, rank);
  Dims order = layout == OutInSpace ? countingUp(2, rank) : countingUp(1, rank - 1);
  const Dim in = layout == OutInSpace ? 1 : (layout == OutSpaceIn ? rank - 1 : 0);
  order.insert(order.end(), {in, layout == InSpaceOut ? rank - 1 : 0});
  return order;
}

Shape spaceInOut(const Shape& filter, FilterLayout layout) {
  if (filter.rank() < 3) return {};
  if (layout == FilterLayout::SpaceGroupMultiplier)
    return filter.with(-2, 1).with(-1, multiply(filter[-2], filter[-1]));
  return permuted(filter.dims(), orderOf(layout, filter.rank()));
}

void infer(const Convolution& convolution, Inference& inference) {
  const Shape filter = spaceInOut(inference.shape(convolution.filter), convolution.filterLayout);
  const Dim channels =
      convolution.transposed ? multiply(filter[-2], convolution.groups) : filter[-1];
  const Slide& slide = convolution.slide;
  inference.set(
      unify(convolution.sizes.asShape(),
            slide.withBatchAndChannels(slide.output, inference.shape(convolution.x)[0], channels)));
  if (!convolution.transposed) presumeStridedSizes(slide, inference.output());
}

Tensor convolve(const Convolution& convolution, const Execution& at,
                onednn::Activation activation) {
  const Tensor& x = at[convolution.x];
  const Slide& slide = convolution.slide;
  std::optional<Tensor> bias;
  if (convolution.bias) bias = at[*convolution.bias].reshaped({at[*convolution.bias].size()});
  if (convolution.transposed || !onednn::takes(x)) {
    const Tensor y = convolution.transposed ? convolveBack(convolution, at)
                                            : reference::convolution(x, filterOf(convolution, at),
                                                                     fitted(slide, x.dims()));
    return bias ? y + along(*bias, slide.channelAxis(), y.rank()) : y;
  }
  return throughLayer(at, x, {at[convolution.filter], bias.value_or(Tensor())}, [&] {
    return onednn::prepareConvolution(x, filterOf(convolution, at), fitted(slide, x.dims()), bias,
                                      activation);
  });
}

Tensors run(const Convolution& convolution, const Execution& at) {
  return {convolve(convolution, at, onednn::Activation::None)};
}

// The whole filter is applied once at each place of the forward result.
double multiplyAdds(const Convolution& convolution, const Graph& graph, const Shape& result) {
  const Shape& places = convolution.transposed ? graph.typeOf(convolution.x).shape : result;
  return graph.typeOf(convolution.filter).shape.leastElements() *
         places.with(convolution.slide.channelAxis(), 1).leastElements();
}

std::optional<Port> misfit(const Convolution& convolution, const Graph& graph) {
  const Shape filter = spaceInOut(graph.typeOf(convolution.filter).shape, convolution.filterLayout);
  const Shape& x = graph.typeOf(convolution.x).shape;
  const Dim channels = x[convolution.slide.layout == Layout::ChannelsFirst ? 1 : -1];
  const Dim taken = convolution.transposed ? filter[-1] : multiply(filter[-2], convolution.groups);
  return differ(channels, taken) ? std::optional(convolution.filter) : std::nullopt;
}

WeightedLayer layerOf(const Convolution& convolution, const Graph& graph) {
  const Shape& filter = graph.typeOf(convolution.filter).shape;
  WeightedLayer layer{
      .axis = convolution.slide.channelAxis(), .weights = filter.dims(), .bias = convolution.bias};
  const Dim groups = convolution.groups;
  if (!filter.isComplete() || filter.rank() < 3) return layer;
  if (convolution.filterLayout == FilterLayout::SpaceGroupMultiplier) {
    layer.channels = {filter[-2], filter[-1]};
  } else if (!convolution.transposed || convolution.filterLayout != FilterLayout::OutInSpace) {
    const Dim axis =
        orderOf(convolution.filterLayout, filter.rank()).end()[convolution.transposed ? -2 : -1];
    layer.channels = Shape(Dims(filter.rank(), 1)).with(axis, filter[axis]).dims();
  } else if (groups > 0 && filter[0] % groups == 0) {
    // Here a channel's place in the filter depends on its group.
    layer.weights = {groups, filter[0] / groups, filter[1], shapes::part(filter, 2).elements()};
    layer.channels = {groups, 1, filter[1], 1};
  }
  return layer;
}

void infer(const Pool& pool, Inference& inference) {
  const Shape& x = inference.shape(pool.x);
  inference.set(
      pool.slide.withBatchAndChannels(pool.slide.output, x[0], x[pool.slide.channelAxis()]));
  if (pool.givesIndices) inference.set(1, inference.output().shape);
  for (int port = 0; port < inference.outputCount(); ++port)
    presumeStridedSizes(pool.slide, inference.output(port));
}

Tensors run(const Pool& pool, const Execution& at) {
  Tensor x = at[pool.x];
  if (pool.givesIndices)
    return evaluateFormula(at, [&](Composer& to) { return poolByTaps(to, pool); });
  if (x.dtype() == DType::Int64) fail("its kernel does not take int64");
  Slide slide = fitted(pool.slide, x.dims());
  if (pool.countsPadding) {
    x = padded(x,
               {slide.withBatchAndChannels(slide.padBefore, 0, 0),
                slide.withBatchAndChannels(slide.padAfter, 0, 0)},
               scalarLike(x, 0));
    slide.padBefore = slide.padAfter = Dims(slide.size.size());
  }
  for (int item = 0; slide.roundsUp && item < slide.dimensions(); ++item)
    slide.padAfter[item] = std::max<Dim>(
        slide.span(item, slide.output[item]) - slide.padBefore[item] - x.dims()[slide.axisOf(item)],
        0);
  if (!onednn::takes(x)) return {reference::pool(pool.pooling, x, slide)};
  // An input may hold the window.
  const Tensors parameters(at.call.inputs.begin() + 1, at.call.inputs.end());
  return {
      throughLayer(at, x, parameters, [&] { return onednn::preparePool(pool.pooling, x, slide); })};
}

std::optional<ChannelEffect> effectOnChannels(const Pool& pool, const Graph&, int axis) {
  if (axis != pool.slide.channelAxis() || pool.givesIndices) return std::nullopt;
  return ChannelEffect{pool.countsPadding, pool.pooling == Pooling::Max};
}

}  // namespace grapnel::meaning
