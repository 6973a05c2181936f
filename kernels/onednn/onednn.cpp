#include "kernels/onednn/onednn.h"

#include <dnnl.hpp>

#include "kernels/cpu/strided_copy.h"
#include "kernels/error.h"

namespace grapnel::onednn {
namespace {

using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;
using Flags = dnnl::normalization_flags;
using Forward = dnnl::batch_normalization_forward;
using Backward = dnnl::batch_normalization_backward;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

memory::data_type typeOf(DType dtype) {
  if (dtype == DType::Float16) return memory::data_type::f16;
  return dtype == DType::BFloat16 ? memory::data_type::bf16 : memory::data_type::f32;
}

// oneDNN always lists dimensions as N, C and then space; the strides say how they are stored.
memory::desc describe(const Tensor& data, Layout layout) {
  const Dims strides = cpu::stridesOf(data.dims());
  if (layout == Layout::ChannelsFirst) return {data.dims(), typeOf(data.dtype()), strides};
  const Dims order = permutationInto(Layout::ChannelsFirst, data.rank());
  return {permuted(data.dims(), order), typeOf(data.dtype()), permuted(strides, order)};
}

memory::desc describe(const BatchNormBase& problem) {
  if (!problem.blocked) return describe(problem.x, problem.layout);
  Dims dims(problem.x.dims().begin(), problem.x.dims().end() - 1);
  dims[1] = problem.scale.size();
  return {dims, typeOf(problem.x.dtype()),
          dims.size() == 4 ? memory::format_tag::nChw16c : memory::format_tag::nCdhw16c};
}

memory wrap(const memory::desc& description, const Tensor& tensor) {
  // oneDNN has one kind of handle for what it reads and what it writes.
  return {description, engine(), const_cast<std::byte*>(tensor.data())};
}

memory wrapVector(const Tensor& vector) {
  return wrap({{vector.size()}, memory::data_type::f32, memory::format_tag::a}, vector);
}

std::function<void()> bind(const dnnl::primitive& primitive, const Arguments& arguments) {
  return [primitive, arguments, stream = dnnl::stream(engine())]() mutable {
    primitive.execute(stream, arguments);
    stream.wait();
  };
}

// These three are empty where oneDNN has no kernel.
Forward::primitive_desc planForward(dnnl::prop_kind kind, const memory::desc& data, float epsilon,
                                    Flags flags) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), kind, data, data, epsilon, flags, {}, true};
#else
  return {{kind, data, epsilon, flags}, engine(), true};
#endif
}

Backward::primitive_desc planBackward(const memory::desc& data, float epsilon, Flags flags,
                                      const Forward::primitive_desc& forward) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), dnnl::prop_kind::backward, data, data, data, epsilon, flags, forward, {}, true};
#else
  return {{dnnl::prop_kind::backward, data, data, epsilon, flags}, engine(), forward, true};
#endif
}

dnnl::convolution_forward::primitive_desc planConvolution(const memory::desc& x,
                                                          const memory::desc& filter,
                                                          const memory::desc& y,
                                                          const Convolution& c) {
  Dims gaps = c.dilations;
  for (auto& gap : gaps) --gap;
  constexpr auto kKind = dnnl::prop_kind::forward_inference;
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
  return {engine(),  kKind, kDirect,     x,          filter, y,
          c.strides, gaps,  c.padBefore, c.padAfter, {},     true};
#else
  return {{kKind, kDirect, x, filter, y, c.strides, gaps, c.padBefore, c.padAfter}, engine(), true};
#endif
}

// As groups × outputs × inputs × space.
memory::desc describeFilter(const Tensor& filter, std::int64_t groups) {
  const Dims& stored = filter.dims();
  const Dims storedStrides = cpu::stridesOf(stored);
  const std::int64_t outputs = stored.back() / groups;
  Dims dims{groups, outputs, stored.end()[-2]};
  Dims strides{outputs, 1, stored.back()};
  dims.insert(dims.end(), stored.begin(), stored.end() - 2);
  strides.insert(strides.end(), storedStrides.begin(), storedStrides.end() - 2);
  return {dims, memory::data_type::f32, strides};
}

Flags flagsOf(const BatchNormBase& problem) {
  return Flags::use_scale | Flags::use_shift |
         (problem.training ? Flags::none : Flags::use_global_stats);
}

}  // namespace

std::string version() {
  const dnnl::version_t& found = *dnnl::version();
  return fmt::format("oneDNN {}.{}.{}", found.major, found.minor, found.patch);
}

std::function<void()> prepare(const BatchNorm& problem, BatchNormResult& result) {
  if (problem.side || problem.x.size() == 0) return nullptr;
  const memory::desc data = describe(problem);
  const auto plan = planForward(
      problem.training ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference,
      data, problem.epsilon,
      flagsOf(problem) | (problem.relu ? Flags::fuse_norm_relu : Flags::none));
  if (!plan) return nullptr;
  return bind(
      Forward(plan),
      {{DNNL_ARG_SRC, wrap(data, problem.x)},
       {DNNL_ARG_DST, wrap(data, result.y)},
       {DNNL_ARG_SCALE, wrapVector(problem.scale)},
       {DNNL_ARG_SHIFT, wrapVector(problem.offset)},
       {DNNL_ARG_MEAN, wrapVector(problem.training ? result.usedMean : problem.mean)},
       {DNNL_ARG_VARIANCE, wrapVector(problem.training ? result.usedVariance : problem.variance)},
       {DNNL_ARG_WORKSPACE, memory(plan.workspace_desc(), engine())}});
}

std::function<void()> prepare(const BatchNormGradient& problem, BatchNormGradientResult& result) {
  // Its fused gradient reads a private mask, not the forward result.
  if (problem.y || problem.withSide || problem.x.size() == 0) return nullptr;
  const memory::desc data = describe(problem);
  const auto forward =
      planForward(dnnl::prop_kind::forward_training, data, problem.epsilon, flagsOf(problem));
  if (!forward) return nullptr;
  const auto plan = planBackward(data, problem.epsilon, flagsOf(problem), forward);
  if (!plan) return nullptr;
  return bind(Backward(plan), {{DNNL_ARG_SRC, wrap(data, problem.x)},
                               {DNNL_ARG_DIFF_DST, wrap(data, problem.dy)},
                               {DNNL_ARG_DIFF_SRC, wrap(data, result.dx)},
                               {DNNL_ARG_SCALE, wrapVector(problem.scale)},
                               // Version 2 asks for the offset, and does not read it.
                               {DNNL_ARG_SHIFT, wrapVector(problem.scale)},
                               {DNNL_ARG_MEAN, wrapVector(problem.mean)},
                               {DNNL_ARG_VARIANCE, wrapVector(problem.variance)},
                               {DNNL_ARG_DIFF_SCALE, wrapVector(result.dScale)},
                               {DNNL_ARG_DIFF_SHIFT, wrapVector(result.dOffset)}});
}

Tensor convolve(const Tensor& x, const Tensor& filter, const Convolution& convolution) {
  const int rank = static_cast<int>(convolution.strides.size()) + 2;
  const int channelsAt = channelAxis(convolution.layout, rank);
  const bool fits = x.rank() == rank && filter.rank() == rank && filter.size() > 0 &&
                    x.dims()[channelsAt] > 0 &&
                    x.dims()[channelsAt] % filter.dims()[rank - 2] == 0 &&
                    filter.dims().back() % (x.dims()[channelsAt] / filter.dims()[rank - 2]) == 0;
  if (!fits)
    fail("a filter of shape {} does not fit an input of shape {}", toString(filter.dims()),
         toString(x.dims()));

  Dims dims = x.dims();
  dims[channelsAt] = filter.dims().back();
  for (int i = 0; i < rank - 2; ++i) {
    std::int64_t& size = dims[i + (channelsAt == 1 ? 2 : 1)];
    const std::int64_t span = size + convolution.padBefore[i] + convolution.padAfter[i] -
                              (filter.dims()[i] - 1) * convolution.dilations[i];
    size = (span + convolution.strides[i] - 1) / convolution.strides[i];
  }
  Tensor y(DType::Float32, dims);
  if (y.size() == 0) return y;

  try {
    const std::int64_t groups = x.dims()[channelsAt] / filter.dims()[rank - 2];
    const memory::desc stored = describeFilter(filter, groups);
#if DNNL_VERSION_MAJOR >= 3
    const memory::desc any(stored.get_dims(), memory::data_type::f32, memory::format_tag::any);
#else
    const memory::desc any(stored.dims(), memory::data_type::f32, memory::format_tag::any);
#endif
    const auto plan = planConvolution(describe(x, convolution.layout), any,
                                      describe(y, convolution.layout), convolution);
    if (!plan) fail("oneDNN has no kernel for this convolution");
    memory given = wrap(stored, filter);
    memory reordered(plan.weights_desc(), engine());
    bind(dnnl::reorder(given, reordered), {{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, reordered}})();
    bind(dnnl::convolution_forward(plan), {{DNNL_ARG_SRC, wrap(plan.src_desc(), x)},
                                           {DNNL_ARG_WEIGHTS, reordered},
                                           {DNNL_ARG_DST, wrap(plan.dst_desc(), y)}})();
  } catch (const dnnl::error& error) {
    fail("oneDNN refuses this convolution: {}", error.what());
  }
  return y;
}

}  // namespace grapnel::onednn
