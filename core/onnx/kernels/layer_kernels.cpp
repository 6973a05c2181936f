// Kernels of convolutions, pools, matrix products, norms and resizing.
#include <cmath>
#include <numeric>

#include "core/onnx/kernels/kernels.h"
#include "core/onnx/ops/parameters.h"
#include "core/runtime/operations.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/reduce.h"
#include "kernels/reference/layers.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::onnx {

namespace {

using cpu::apply;
using cpu::Reduction;

Slide slideFor(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  Slide slide = required(slideOf(graph, node), call);
  if (!Shape(slide.output).isComplete())
    fail("its window is larger than the input, of shape {}", toString(call.inputs[0].dims()));
  return slide;
}

onednn::Window windowOf(const Slide& slide) {
  return {Layout::ChannelsFirst, slide.size,        slide.strides,
          slide.dilations,       slide.pads.before, slide.pads.after};
}

Dims afterBatchAndChannels(Dims spatial, Dim batch = 0, Dim channels = 0) {
  spatial.insert(spatial.begin(), {batch, channels});
  return spatial;
}

Dims axesFrom(int first, int rank) {
  Dims axes(std::max(rank - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// The kernels take space × in × out.
Tensor filterOf(const Invocation& call, const Slide& slide) {
  const Tensor& filter = call.inputs[1];
  if (filter.rank() != call.inputs[0].rank() ||
      !std::ranges::equal(std::span(filter.dims()).subspan(2), slide.size))
    fail("a filter of shape {} does not fit it", toString(filter.dims()));
  Dims order = axesFrom(2, filter.rank());
  order.insert(order.end(), {1, 0});
  return transpose(filter, order);
}

Tensor plusBias(const Invocation& call, const Tensor& y) {
  return call.has(2) ? apply("Add", y, along(call.inputs[2], 1, y.rank())) : y;
}

Tensors convolution(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  if (Shape(x.dims())[1] != multiply(Shape(call.inputs[1].dims())[1], call.node.integer("group")))
    fail("its groups do not fit an input of shape {}", toString(x.dims()));
  if (!suitsOneDnn(x))
    return {plusBias(
        call, reference::convolution(x, filterOf(call, slideFor(call)), windowOf(slideFor(call))))};
  return {throughLayer(call, call.has(2) ? 2 : 1, [&] {
    const Slide slide = slideFor(call);
    return onednn::prepareConvolution(x, filterOf(call, slide), windowOf(slide),
                                      call.has(2) ? std::optional(call.inputs[2]) : std::nullopt,
                                      onednn::Activation::None);
  })};
}

// The gradient of a convolution with no padding, cut or filled up to size.
Tensors transposedConvolution(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  const Slide slide = slideFor(call);
  const Tensor filter = filterOf(call, slide);
  Slide plain = slide;
  Dims whole;
  Margins cuts;
  for (std::size_t axis = 0; axis < slide.size.size(); ++axis) {
    plain.pads.before[axis] = plain.pads.after[axis] = 0;
    whole.push_back((x.dims()[axis + 2] - 1) * slide.strides[axis] +
                    (slide.size[axis] - 1) * slide.dilations[axis] + 1);
    cuts.before.push_back(-slide.pads.before[axis]);
    cuts.after.push_back(slide.output[axis] - whole.back() + slide.pads.before[axis]);
  }
  const Tensor y = (suitsOneDnn(x) ? onednn::convolutionInputGradient
                                   : reference::convolutionInputGradient)(
      afterBatchAndChannels(whole, x.dims()[0], call.outputDims()[1]), filter, x, windowOf(plain));
  return {plusBias(call, padded(y, afterBatchAndChannels(cuts.before),
                                afterBatchAndChannels(cuts.after), scalarLike(y, 0)))};
}

Tensors pool(const Invocation& call) {
  if (call.node.outputs.size() > 1) fail("its kernel gives no indices");
  Tensor x = call.inputs[0];
  Slide slide = slideFor(call);
  if (call.node.integer("count_include_pad") != 0) {
    x = padded(x, afterBatchAndChannels(slide.pads.before), afterBatchAndChannels(slide.pads.after),
               scalarLike(x, 0));
    std::ranges::fill(slide.pads.before, 0);
  }
  // As far as the last window reaches, which `ceil_mode` may take past the padding.
  for (std::size_t axis = 0; axis < slide.size.size(); ++axis)
    slide.pads.after[axis] = std::max<Dim>((slide.output[axis] - 1) * slide.strides[axis] +
                                               (slide.size[axis] - 1) * slide.dilations[axis] + 1 -
                                               slide.pads.before[axis] - x.dims()[axis + 2],
                                           0);
  const auto pooling = call.node.is("MaxPool") ? onednn::Pooling::Max : onednn::Pooling::Average;
  if (!suitsOneDnn(x)) return {reference::pool(pooling, x, windowOf(slide))};
  return {onednn::preparePool(pooling, x, windowOf(slide))(x)};
}

Tensors globalPool(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  return {cpu::reduce(call.node.is("GlobalMaxPool") ? Reduction::Max : Reduction::Mean, x,
                      axesFrom(2, x.rank()))};
}

Tensors matMul(const Invocation& call) {
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  return {multiplyMatrices(a.rank() == 1 ? a.reshaped({1, a.size()}) : a, false,
                           b.rank() == 1 ? b.reshaped({b.size(), 1}) : b, false)
              .reshaped(call.outputDims())};
}

Tensors gemm(const Invocation& call) {
  const Node& node = call.node;
  const auto times = [&](const Tensor& y, const char* name) {
    const float factor = node.attribute<float>(name);
    if (factor != 1 && !isFloating(y.dtype())) fail("its kernel does not scale integers");
    return factor == 1 ? y : apply("Mul", y, scalarLike(y, factor));
  };
  const Tensor y = times(multiplyMatrices(call.inputs[0], node.integer("transA") != 0,
                                          call.inputs[1], node.integer("transB") != 0),
                         "alpha");
  return {call.has(2) ? apply("Add", y, times(widened(call.inputs[2]), "beta")) : y};
}

Tensors einsum(const Invocation& call) { return {contract(equationOf(call), call.inputs)}; }

struct Standardized {
  Tensor y;
  Tensor mean;
  Tensor variance;
  Tensor inverse;
};

Standardized standardize(const Invocation& call, const Tensor& x, const Dims& axes,
                         bool centers = true) {
  const Tensor mean = centers ? cpu::reduce(Reduction::Mean, x, axes) : scalarLike(x, 0);
  const Tensor centered = apply("Sub", x, mean);
  const Tensor variance = cpu::reduce(Reduction::Mean, apply("Square", centered), axes);
  const Tensor inverse =
      apply("Rsqrt", apply("Add", variance, scalarLike(x, call.node.attribute<float>("epsilon"))));
  return {apply("Mul", centered, inverse), mean, variance, inverse};
}

Tensor byChannel(const Invocation& call, const Tensor& y) {
  return plusBias(call, apply("Mul", y, along(call.inputs[1], 1, y.rank())));
}

Tensors trainBatchNorm(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  Dims axes = axesFrom(1, x.rank());
  axes.at(0) = 0;
  const Standardized batch = standardize(call, x, axes);
  const double momentum = call.node.attribute<float>("momentum");
  const auto running = [&](int input, const Tensor& now) {
    return apply("Add", apply("Mul", now.reshaped({now.size()}), scalarLike(x, 1 - momentum)),
                 apply("Mul", call.inputs[input].cast(x.dtype()), scalarLike(x, momentum)));
  };
  return {byChannel(call, batch.y), running(3, batch.mean), running(4, batch.variance)};
}

Tensors batchNorm(const Invocation& call) {
  const Tensor& x = call.inputs[0];
  if (x.rank() < 2 || x.dtype() == DType::Float64 || call.inputs[1].rank() != 1)
    fail("its kernel does not take {} of shape {}", toString(x.dtype()), toString(x.dims()));
  if (call.node.integer("training_mode") != 0) return trainBatchNorm(call);
  if (call.node.outputs.size() > 1) fail("its kernel trains only from version 14 on");
  const auto vector = [&](int input) { return call.inputs[input].cast(DType::Float32); };
  const BatchNorm problem{{.x = x.reshaped({x.dims()[0], x.dims()[1],
                                            product({x.dims().begin() + 2, x.dims().end()}), 1}),
                           .scale = vector(1),
                           .mean = vector(3),
                           .variance = vector(4),
                           .layout = Layout::ChannelsFirst,
                           .epsilon = call.node.attribute<float>("epsilon")},
                          vector(2)};
  return {solve(problem, call.device).y.reshaped(x.dims())};
}

Tensors groupNorm(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  const Dim groups =
      call.node.is("GroupNormalization") ? call.node.integer("num_groups") : Shape(x.dims())[1];
  if (x.rank() < 2 || groups < 1 || x.size() == 0 || call.inputs[1].size() != x.dims()[1])
    fail("its scale does not fit the shape {}", toString(x.dims()));
  return {byChannel(
      call,
      standardize(call, x.reshaped({x.dims()[0], groups, x.size() / x.dims()[0] / groups}), {2})
          .y.reshaped(x.dims()))};
}

Tensors layerNorm(const Invocation& call) {
  const Tensor x = widened(call.inputs[0]);
  const Standardized rows =
      standardize(call, x, axesFrom(checkedAxis(call.node.integer("axis"), x.rank()), x.rank()),
                  call.node.is("LayerNormalization"));
  const Tensor y = apply("Mul", rows.y, call.inputs[1]);
  return {call.has(2) ? apply("Add", y, call.inputs[2]) : y, rows.mean, rows.inverse};
}

Tensors resize(const Invocation& call) {
  const auto [graph, node] = call.sketch();
  const Stretching stretching = required(stretchingOf(graph, node), call);
  const bool nearest = node.text("mode") == "nearest";
  if (!nearest && !isFloating(call.inputs[0].dtype())) fail("its kernel interpolates only floats");
  if (Tensor room(call.inputs[0].dtype(), call.outputDims()); room.size() == 0) return {room};
  Tensor x = widened(call.inputs[0]);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (stretching.scales[axis] == 1) continue;
    const auto [lower, upper, shares] = samplesOf(node, stretching, axis, x.dims()[axis]);
    const Tensor low = take(x, axis, lower);
    x = nearest ? low
                : apply("Add", low,
                        apply("Mul", apply("Sub", take(x, axis, upper), low),
                              along(Tensor::of(x.dtype(), {std::ssize(shares)}, shares), axis,
                                    x.rank())));
  }
  return {x};
}

}  // namespace

KernelRows layerKernels() {
  return {{"Conv", convolution},
          {"ConvTranspose", transposedConvolution},
          {"AveragePool MaxPool", pool},
          {"GlobalAveragePool GlobalMaxPool", globalPool},
          {"MatMul", matMul},
          {"Gemm", gemm},
          {"Einsum", einsum},
          {"BatchNormalization", batchNorm},
          {"GroupNormalization InstanceNormalization", groupNorm},
          {"LayerNormalization RMSNormalization", layerNorm},
          {"Resize Upsample", resize}};
}

}  // namespace grapnel::onnx
