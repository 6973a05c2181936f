#include "kernels/onednn/onednn.h"

#include "kernels/error.h"
#include "kernels/onednn/api.h"

namespace grapnel::onednn {
namespace {

using Flags = dnnl::normalization_flags;
using Forward = dnnl::batch_normalization_forward;
using Backward = dnnl::batch_normalization_backward;

memory::desc describe(const BatchNormBase& problem) {
  if (!problem.blocked)
    return onednn::describe(problem.x.dims(), problem.x.dtype(), problem.layout);
  Dims dims(problem.x.dims().begin(), problem.x.dims().end() - 1);
  dims[1] = problem.scale.size();
  return {dims, typeOf(problem.x.dtype()),
          dims.size() == 4 ? memory::format_tag::nChw16c : memory::format_tag::nCdhw16c};
}

std::function<void()> bind(const dnnl::primitive& primitive, const Arguments& arguments) {
  return [primitive, arguments] { execute(primitive, arguments); };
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
  const auto plan = planNorm(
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
      planNorm(dnnl::prop_kind::forward_training, data, problem.epsilon, flagsOf(problem));
  if (!forward) return nullptr;
  const auto plan = planNormGradient(forward, data, problem.epsilon, flagsOf(problem));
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

}  // namespace grapnel::onednn
