#include "kernels/onednn/layers.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/band_layers.h"
#include "kernels/cpu/tuning.h"
#include "kernels/error.h"
#include "kernels/onednn/api.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/layers.h"
#include "kernels/reference/switch.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel::onednn {
namespace {

using Convolution = dnnl::convolution_forward;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;
constexpr auto kFloat = DType::Float32;

Tensor asFloats(const Tensor& tensor) {
  if (!takes(tensor)) fail("its kernel does not take {}", toString(tensor.dtype()));
  return tensor.cast(kFloat);
}

template <class Plan>
Plan required(Plan plan) {
  if (!plan) fail("oneDNN has no kernel for it");
  return plan;
}

template <class Work>
auto guarded(Work work) {
  try {
    return work();
  } catch (const dnnl::error& error) {
    fail("oneDNN refuses it: {}", error.what());
  }
}

Layer zeros(DType dtype, const Dims& dims) {
  return [=](const Tensor&) { return Tensor::filled(dtype, dims, 0); };
}

// oneDNN counts the holes of a dilation.
Dims gapsOf(const Window& window) {
  Dims gaps = window.dilations;
  // oneDNN refuses a gap as wide as the image, though a window of one element has none.
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = window.size[i] == 1 ? 0 : gaps[i] - 1;
  return gaps;
}

std::int64_t channelsOf(const Dims& dims, const Window& window) {
  if (dims.size() != window.strides.size() + 2)
    fail("its window does not fit the shape {}", toString(dims));
  return dims[channelAxis(window.layout, static_cast<int>(dims.size()))];
}

void checkGradient(const Tensor& dy, const Dims& expected) {
  if (dy.dims() != expected)
    fail("its gradient has the shape {}, and not {}", toString(dy.dims()), toString(expected));
}

void reorder(const memory& from, const memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

// The three tensors of a convolution, whichever of them is computed.
struct Operands {
  Operands(const Dims& input, const Dims& filter, Window along, DType dtype)
      : window(std::move(along)) {
    const std::int64_t channels = channelsOf(input, window);
    if (filter.size() != input.size() || std::ranges::min(filter) < 1 || channels < 1 ||
        channels % filter.end()[-2] != 0 || filter.back() % (channels / filter.end()[-2]) != 0)
      fail("a filter of shape {} does not fit an input of shape {}", toString(filter),
           toString(input));
    output = window.outputDims(input, filter.back());
    x = describe(input, dtype, window.layout);
    y = describe(output, dtype, window.layout);

    // As (groups ×) outputs × inputs × space.
    const std::int64_t groups = channels / filter.end()[-2];
    const Dims denseStrides = cpu::stridesOf(filter);
    Dims dims{groups, filter.back() / groups, filter.end()[-2]};
    Dims strides{filter.back() / groups, 1, filter.back()};
    dims.insert(dims.end(), filter.begin(), filter.end() - 2);
    strides.insert(strides.end(), denseStrides.begin(), denseStrides.end() - 2);
    for (Dims* list : {&dims, &strides})
      list->erase(list->begin(), list->begin() + (groups == 1 ? 1 : 0));
    storedFilter = {dims, typeOf(kFloat), strides};
    anyFilter = {dims, typeOf(dtype), memory::format_tag::any};
  }

  bool isEmpty() const { return std::ranges::count(output, 0) > 0; }
  auto forward(dnnl::prop_kind kind, const memory::desc& bias = {},
               const dnnl::primitive_attr& attributes = {}) const {
    return plan<Convolution>(attributes, kind, kDirect, x, anyFilter, bias, y, window.strides,
                             gapsOf(window), window.padBefore, window.padAfter);
  }
  template <class Primitive>
  auto backward() const {
    return required(planBackward<Primitive>(required(forward(dnnl::prop_kind::forward_training)),
                                            kDirect, x, anyFilter, y, window.strides,
                                            gapsOf(window), window.padBefore, window.padAfter));
  }
  memory arranged(const Tensor& filter, const memory::desc& wanted) const {
    memory weights(wanted, engine());
    reorder(wrap(storedFilter, asFloats(filter)), weights);
    return weights;
  }

  Window window;
  Dims output;
  memory::desc x, y, storedFilter, anyFilter;
};

Layer convolutionIn(DType dtype, const Dims& image, const Tensor& filter, const Window& window,
                    const std::optional<Tensor>& bias, Activation activation) {
  const Operands operands(image, filter.dims(), window, dtype);
  if (operands.isEmpty()) return zeros(dtype, operands.output);
  dnnl::post_ops after;
  if (activation == Activation::Relu) append(after, dnnl::algorithm::eltwise_relu, 0);
  if (activation == Activation::Relu6) append(after, dnnl::algorithm::eltwise_clip, 6);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  const auto planned =
      operands.forward(dnnl::prop_kind::forward_inference,
                       bias ? describeVector(bias->size()) : memory::desc(), attributes);
  if (dtype != kFloat && (!planned || std::string_view(planned.impl_info_str()).starts_with("ref")))
    return nullptr;
  return [primitive = Convolution(required(planned)),
          weights = operands.arranged(filter, planned.weights_desc()), operands, bias,
          dtype](const Tensor& input) {
    const Tensor from = input.cast(dtype);
    Tensor y(dtype, operands.output);
    Arguments arguments{{DNNL_ARG_SRC, wrap(operands.x, from)},
                        {DNNL_ARG_WEIGHTS, weights},
                        {DNNL_ARG_DST, wrap(operands.y, y)}};
    if (bias) arguments[DNNL_ARG_BIAS] = wrapVector(*bias);
    execute(primitive, arguments);
    return y;
  };
}

// For the images that Grapnel's own kernels leave, two transposes cost less than oneDNN would lose
// on channels that come first.
template <class Prepare>
Layer throughChannelsLast(const Dims& image, Window window, Prepare prepare) {
  const Dims there = permutationInto(Layout::ChannelsLast, static_cast<int>(image.size()));
  window.layout = Layout::ChannelsLast;
  return [there, layer = prepare(permuted(image, there), window)](const Tensor& x) {
    return transpose(layer(transpose(x, there)), inverseOf(there));
  };
}

Layer floatConvolution(const Dims& image, const Tensor& filter, const Window& window,
                       const std::optional<Tensor>& bias, Activation activation) {
  const auto prepare = [&](const Dims& dims, const Window& along) {
    return convolutionIn(kFloat, dims, filter, along, bias, activation);
  };
  if (window.layout != Layout::ChannelsFirst ||
      Operands(image, filter.dims(), window, kFloat).isEmpty())
    return prepare(image, window);
  const Interval limits{activation == Activation::None ? -HUGE_VAL : 0,
                        activation == Activation::Relu6 ? 6 : HUGE_VAL};
  Layer own = cpu::prepareConvolution(image, asFloats(filter), window, bias, limits);
  return own ? std::move(own) : throughChannelsLast(image, window, prepare);
}

Layer referenceConvolution(const Tensor& filter, const Window& window,
                           const std::optional<Tensor>& bias, Activation activation) {
  return [=](const Tensor& x) {
    const auto applied = [](Pointwise function, const Tensor& a, const Tensor& b) {
      return reference::apply(function, a, b, {}, DType::Float64);
    };
    Tensor y = reference::convolution(asFloats(x), filter, window);
    if (bias) {
      Dims alongChannels(y.rank(), 1);
      alongChannels[channelAxis(window.layout, y.rank())] = bias->size();
      y = applied(Pointwise::Add, y, bias->reshaped(alongChannels));
    }
    if (activation != Activation::None)
      y = applied(activation == Activation::Relu ? Pointwise::Relu : Pointwise::Relu6, y, y);
    return y.cast(kFloat);
  };
}

dnnl::algorithm algorithmOf(Pooling pooling) {
  return pooling == Pooling::Max ? dnnl::algorithm::pooling_max
                                 : dnnl::algorithm::pooling_avg_exclude_padding;
}

PoolForward::primitive_desc planPool(dnnl::prop_kind kind, Pooling pooling, const Dims& input,
                                     const Dims& output, const Window& window) {
  return required(
      plan<PoolForward>({}, kind, algorithmOf(pooling), describe(input, kFloat, window.layout),
                        describe(output, kFloat, window.layout), window.strides, window.size,
                        gapsOf(window), window.padBefore, window.padAfter));
}

memory::desc describeMatrices(Dims dims, std::size_t rank, bool transposed) {
  dims.insert(dims.begin(), rank - dims.size(), 1);
  Dims strides = cpu::stridesOf(dims);
  for (Dims* list : {&dims, &strides})
    if (transposed) std::swap(list->back(), list->end()[-2]);
  return {dims, typeOf(kFloat), strides};
}

}  // namespace

Layer prepareConvolution(const Tensor& x, const Tensor& filter, const Window& window,
                         const std::optional<Tensor>& bias, Activation activation) {
  if (bias && (filter.rank() == 0 || bias->dims() != Dims{filter.dims().back()}))
    fail("a bias of shape {} does not fit its filter", toString(bias->dims()));
  const auto floats = bias ? std::optional(asFloats(*bias)) : std::nullopt;
  if (ReferenceKernels::inUse())
    return referenceConvolution(asFloats(filter), window, floats, activation);
  return guarded([&] {
    const Layer narrow = x.dtype() == DType::BFloat16 ? convolutionIn(x.dtype(), x.dims(), filter,
                                                                      window, floats, activation)
                                                      : nullptr;
    return narrow ? narrow : floatConvolution(x.dims(), filter, window, floats, activation);
  });
}

Tensor convolutionInputGradient(const Dims& input, const Tensor& filter, const Tensor& dy,
                                const Window& window) {
  if (ReferenceKernels::inUse())
    return reference::convolutionInputGradient(input, asFloats(filter), asFloats(dy), window)
        .cast(kFloat);
  return guarded([&] {
    Tensor dx(kFloat, input);
    const Operands operands(input, filter.dims(), window, kFloat);
    checkGradient(dy, operands.output);
    if (operands.isEmpty()) return Tensor::filled(kFloat, input, 0);
    const auto planned = operands.backward<dnnl::convolution_backward_data>();
    execute(dnnl::convolution_backward_data(planned),
            {{DNNL_ARG_DIFF_SRC, wrap(operands.x, dx)},
             {DNNL_ARG_WEIGHTS, operands.arranged(filter, planned.weights_desc())},
             {DNNL_ARG_DIFF_DST, wrap(operands.y, asFloats(dy))}});
    return dx;
  });
}

Tensor convolutionFilterGradient(const Tensor& x, const Dims& filter, const Tensor& dy,
                                 const Window& window) {
  if (ReferenceKernels::inUse())
    return reference::convolutionFilterGradient(asFloats(x), filter, asFloats(dy), window)
        .cast(kFloat);
  return guarded([&] {
    Tensor dFilter = Tensor::filled(kFloat, filter, 0);
    const Operands operands(x.dims(), filter, window, kFloat);
    checkGradient(dy, operands.output);
    if (operands.isEmpty()) return dFilter;
    const auto planned = operands.backward<dnnl::convolution_backward_weights>();
    const memory weights(planned.diff_weights_desc(), engine());
    execute(dnnl::convolution_backward_weights(planned),
            {{DNNL_ARG_SRC, wrap(operands.x, asFloats(x))},
             {DNNL_ARG_DIFF_WEIGHTS, weights},
             {DNNL_ARG_DIFF_DST, wrap(operands.y, asFloats(dy))}});
    reorder(weights, wrap(operands.storedFilter, dFilter));
    return dFilter;
  });
}

Layer preparePool(Pooling pooling, const Tensor& x, const Window& window) {
  const Dims output = window.outputDims(x.dims(), channelsOf(x.dims(), window));
  if (std::ranges::count(output, 0) > 0) return zeros(kFloat, output);
  if (ReferenceKernels::inUse())
    return [=](const Tensor& input) {
      return reference::pool(pooling, asFloats(input), window).cast(kFloat);
    };
  if (pooling == Pooling::Max && window.layout == Layout::ChannelsFirst && takes(x))
    if (Layer own = cpu::prepareMaxPool(x.dims(), window)) return own;
  return guarded([&]() -> Layer {
    const auto planned =
        planPool(dnnl::prop_kind::forward_inference, pooling, x.dims(), output, window);
    return [primitive = PoolForward(planned), planned, output](const Tensor& input) {
      Tensor y(kFloat, output);
      execute(primitive, {{DNNL_ARG_SRC, wrap(planned.src_desc(), asFloats(input))},
                          {DNNL_ARG_DST, wrap(planned.dst_desc(), y)}});
      return y;
    };
  });
}

Tensor poolGradient(Pooling pooling, const Tensor& x, const Tensor& dy, const Window& window) {
  checkGradient(dy, window.outputDims(x.dims(), channelsOf(x.dims(), window)));
  if (dy.size() == 0) return Tensor::filled(kFloat, x.dims(), 0);
  if (ReferenceKernels::inUse())
    return reference::poolGradient(pooling, x, asFloats(dy), window).cast(kFloat);
  return guarded([&] {
    const auto forward =
        planPool(dnnl::prop_kind::forward_training, pooling, x.dims(), dy.dims(), window);
    const memory positions(forward.workspace_desc(), engine());
    if (pooling == Pooling::Max)
      execute(PoolForward(forward), {{DNNL_ARG_SRC, wrap(forward.src_desc(), asFloats(x))},
                                     {DNNL_ARG_DST, memory(forward.dst_desc(), engine())},
                                     {DNNL_ARG_WORKSPACE, positions}});
    const auto planned = required(planBackward<PoolBackward>(
        forward, algorithmOf(pooling), forward.src_desc(), forward.dst_desc(), window.strides,
        window.size, gapsOf(window), window.padBefore, window.padAfter));
    Tensor dx(kFloat, x.dims());
    execute(PoolBackward(planned), {{DNNL_ARG_DIFF_SRC, wrap(forward.src_desc(), dx)},
                                    {DNNL_ARG_DIFF_DST, wrap(forward.dst_desc(), asFloats(dy))},
                                    {DNNL_ARG_WORKSPACE, positions}});
    return dx;
  });
}

Tensor multiply(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB) {
  if (a.rank() < 2 || b.rank() < 2 ||
      a.dims().end()[transposeA ? -2 : -1] != b.dims().end()[transposeB ? -1 : -2])
    fail("matrices of the shapes {} and {} cannot be multiplied", toString(a.dims()),
         toString(b.dims()));
  Dims dims =
      broadcastDims({a.dims().begin(), a.dims().end() - 2}, {b.dims().begin(), b.dims().end() - 2});
  dims.insert(dims.end(),
              {a.dims().end()[transposeA ? -1 : -2], b.dims().end()[transposeB ? -2 : -1]});
  if (a.size() == 0 || b.size() == 0) return Tensor::filled(kFloat, dims, 0);
  const double steps = std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies()) *
                       static_cast<double>(a.dims().end()[transposeA ? -2 : -1]);
  if (ReferenceKernels::inUse() && steps <= cpu::tuning.longestPlainProduct)
    return reference::multiply(asFloats(a), transposeA, asFloats(b), transposeB);
  return guarded([&] {
    Tensor y(kFloat, dims);
    const memory::desc left = describeMatrices(a.dims(), dims.size(), transposeA);
    const memory::desc right = describeMatrices(b.dims(), dims.size(), transposeB);
    const memory::desc result = describeMatrices(dims, dims.size(), false);
    execute(dnnl::matmul(required(plan<dnnl::matmul>({}, left, right, result))),
            {{DNNL_ARG_SRC, wrap(left, asFloats(a))},
             {DNNL_ARG_WEIGHTS, wrap(right, asFloats(b))},
             {DNNL_ARG_DST, wrap(result, y)}});
    if (ReferenceKernels::inUse())
      reference::checkProduct(asFloats(a), transposeA, asFloats(b), transposeB, y);
    return y;
  });
}

}  // namespace grapnel::onednn
