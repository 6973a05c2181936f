// A batch norm takes in the Relu after it, and its gradient the ReluGrad before it.

#include <algorithm>

#include "names/tensorflow.h"
#include "passes/tensorflow/fusion/fusion.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::fusion {
namespace {

// The inputs and outputs that the fused ops add or move.
constexpr int kOffsetInput = 2;
constexpr int kReserveInput = 5;
constexpr int kSideGradientOutput = 5;

// cuDNN's fused training kernels are narrow, and TensorFlow uses them only on request.
Obstacle checkGpuTraining(const Context& context, const Node& norm) {
  const Shape& shape = context.graph.inputType(norm, 0).shape;
  if (norm.dtype() != DType::Float16 || norm.dataFormat() != Layout::ChannelsLast)
    return decline("{} is in training mode in {} {}, and a GPU fuses training only in float16 NHWC",
                   norm, norm.dtype(), norm.dataFormat());
  if (!isKnown(shape[3]) || shape[3] % 4 != 0)
    return decline(
        "{} is in training mode with the shape {}, and cuDNN needs a multiple of 4 channels", norm,
        shape);
  if (!context.pipeline.fuseTraining)
    return decline("{} is in training mode, which a GPU fuses only on request (--fuse-training)",
                   norm);
  return std::nullopt;
}

Obstacle checkKernel(const Context& context, const Node& norm) {
  if (!context.target.isGpu() && !context.target.isOneDnn())
    return decline(
        "{} keeps its Relu apart: {} has no fused batch-norm kernel, as oneDNN and GPUs have", norm,
        context.target);
  const DType narrow = context.target.isGpu() ? DType::Float16 : DType::BFloat16;
  if (norm.dtype() != DType::Float32 && norm.dtype() != narrow)
    return decline("{} works on {}, and the fused kernel of {} takes float32 and {}", norm,
                   norm.dtype(), context.target, narrow);
  if (norm.text(attr::data_format).size() != 4)
    return decline("{} is in {}, and the fused kernel takes only 4 dimensions", norm,
                   norm.text(attr::data_format));
  if (const Obstacle obstacle = context.target.isGpu() && norm.flag(attr::is_training)
                                    ? checkGpuTraining(context, norm)
                                    : std::nullopt)
    return obstacle;
  for (const Dim channels :
       {context.graph.inputType(norm, 0).shape[channelAxis(norm.dataFormat(), 4)],
        context.graph.inputType(norm, 1).shape[0]})
    if (isKnown(channels) && channels % 4 != 0)
      return decline(
          "{} has {} channels, and the fused op takes a multiple of 4. TensorFlow differs here: it "
          "fuses them, and cannot import the result",
          norm, channels);
  return std::nullopt;
}

// A Shape or a Rank does not mind that the values change.
Obstacle checkReaders(const Context& context, const Node& norm, const Node& reader) {
  const auto readsValues = [&](const Use& use) {
    const Node& other = context.graph[use.consumer];
    return use.output == 0 && !other.is(op::Shape) && !other.is(op::Rank);
  };
  const bool shared = std::ranges::count_if(context.graph.uses(norm.id), readsValues) > 1;
  return shared ? context.hasOtherReader(norm, reader) : std::nullopt;
}

Obstacle checkNorm(const Context& context, const Node& norm, const Node& reader, const Node& relu) {
  return firstOf(cannotJoin(context, norm), cannotJoin(context, relu), checkKernel(context, norm),
                 context.isKept(norm), checkReaders(context, norm, reader));
}

void becomeFused(Node& fused, OpName op, const Node& plain, bool hasSide) {
  become(fused, op, plain);
  fused.attributes.set(attr::U, DType::Float32);
  fused.attributes.set(attr::activation_mode, std::string(op::Relu));
  fused.attributes.set(attr::num_side_inputs, std::int64_t{hasSide ? 1 : 0});
}

// It stays, so that its readers and its name need no change.
void becomeIdentity(Node& node, Port source, const Node& fused) {
  become(node, op::Identity, fused);
  node.inputs = {source};
}

// x → FusedBatchNorm (→ Add) → Relu   becomes   x → _FusedBatchNormEx → Identity
Fusion forwardFusion(const Node& norm, const Node* add, int sideInput, const Node& relu) {
  Fusion fusion{.node = norm.id, .members = {norm.id, relu.id}};
  if (add) fusion.members.push_back(add->id);
  fusion.why = fmt::format(
      "Nothing else reads the result of {}, so one _FusedBatchNormEx normalizes{} and applies "
      "the Relu in a single pass over memory. {} stays as an Identity, to keep its name.",
      norm, add ? ", adds the side input" : "", relu);
  fusion.edit = [&norm, &relu, add, sideInput](Draft& draft) {
    Node& fused = draft.edit(norm.id);
    becomeFused(fused, op::_FusedBatchNormEx, norm, add != nullptr);
    becomeIdentity(draft.edit(relu.id), {norm.id, 0}, norm);
    if (!add) return;
    fused.inputs.push_back(add->inputs[sideInput]);
    draft.remove(add->id, norm.id);
  };
  return fusion;
}

Match<Fusion> matchSide(const Context& context, const Dependencies& dependencies, const Node& relu,
                        int normInput) {
  const Node& add = mainProducer(context.graph, relu, 0);
  const Node& norm = mainProducer(context.graph, add, normInput);
  const int sideInput = 1 - normInput;
  if (!isBatchNorm(norm)) return NotACandidate{};
  if (context.target.isOneDnn())
    return decline("{} adds a side input to {}, and oneDNN's fused batch norm takes none", add,
                   norm);
  if (auto obstacle =
          firstOf(checkNorm(context, norm, add, relu), cannotVanish(context, add, relu)))
    return *obstacle;
  if (auto obstacle = broadcasts(context, add, sideInput)) return *obstacle;
  const Node& side = context.graph.producer(add, sideInput);
  if (context.graph.uses(norm.id).size() > 1 && dependencies.needs(side, norm))
    return decline("The side input {} is computed from {}, so fusing them would make a cycle", side,
                   norm);
  return forwardFusion(norm, &add, sideInput, relu);
}

}  // namespace

Match<Fusion> matchNormRelu(const Context& context, const Dependencies&, const Node& relu) {
  const Node& norm = mainProducer(context.graph, relu, 0);
  if (!isBatchNorm(norm) || relu.op->category != Category::Activation || relu.inputCount() != 1)
    return NotACandidate{};
  if (!relu.is(op::Relu))
    return decline("{} is a {}, and a batch norm takes in only a Relu", relu, relu.op->name);
  if (auto obstacle = checkNorm(context, norm, relu, relu)) return *obstacle;
  return forwardFusion(norm, nullptr, 0, relu);
}

Match<Fusion> matchNormAddRelu(const Context& context, const Dependencies& dependencies,
                               const Node& relu) {
  if (!relu.is(op::Relu) || !mainProducer(context.graph, relu, 0).is(Kind::Add))
    return NotACandidate{};
  Match<Fusion> first = matchSide(context, dependencies, relu, 0);
  if (first) return first;
  Match<Fusion> second = matchSide(context, dependencies, relu, 1);
  return second || !first.declined() ? second : first;
}

// dy → ReluGrad → FusedBatchNormGradV3   becomes   dy → _FusedBatchNormGradEx
Match<Fusion> matchNormGradient(const Context& context, const Dependencies& dependencies,
                                const Node& gradient) {
  const Graph& graph = context.graph;
  const Node& reluGradient = mainProducer(graph, gradient, 0);
  if (!isNormGradient(gradient) || !reluGradient.is(op::ReluGrad)) return NotACandidate{};
  if (!context.target.isGpu())
    return decline("{} keeps its ReluGrad apart: only a GPU fuses the two", gradient);
  if (!gradient.is(op::FusedBatchNormGradV3) || !gradient.flag(attr::is_training))
    return decline("{} is not a FusedBatchNormGradV3 in training mode, the one form that fuses",
                   gradient);
  if (auto obstacle = firstOf(cannotJoin(context, gradient), cannotJoin(context, reluGradient),
                              context.isKept(reluGradient), checkGpuTraining(context, gradient)))
    return *obstacle;

  const Node& forward = graph.producer(gradient, kReserveInput);
  const Node& result = mainProducer(graph, reluGradient, 1);
  const bool fusedThisRelu = forward.is(op::_FusedBatchNormEx) &&
                             forward.text(attr::activation_mode) == op::Relu &&
                             result.is(op::Identity) && &mainProducer(graph, result, 0) == &forward;
  if (!fusedThisRelu || context.isMalformed(forward))
    return decline("{} is the gradient of {}, which did not take in this Relu", gradient, forward);

  // The gradient of a side input is the ReluGrad's result, so that one more node reads it.
  const bool hasSide = forward.integer(attr::num_side_inputs) > 0;
  const Uses& readers = graph.uses(reluGradient.id);
  if (readers.size() != (hasSide ? 2 : 1))
    return decline("{} has {} readers, and the fused gradient serves {}", reluGradient,
                   readers.size(), hasSide ? 2 : 1);
  for (int input = 1; hasSide && input < gradient.inputCount(); ++input)
    if (dependencies.needs(graph.producer(gradient, input), reluGradient))
      return decline("{} needs {} twice, so fusing them would make a cycle", gradient,
                     reluGradient);

  Fusion fusion{.node = gradient.id, .members = {gradient.id, reluGradient.id}};
  fusion.why = fmt::format(
      "{} took in its Relu, so one _FusedBatchNormGradEx undoes both in the same passes over "
      "memory{}.",
      forward, hasSide ? ", and also gives the gradient of the side input" : "");
  fusion.edit = [&gradient, &reluGradient, &forward, hasSide](Draft& draft) {
    Node& fused = draft.edit(gradient.id);
    becomeFused(fused, op::_FusedBatchNormGradEx, gradient, hasSide);
    fused.inputs[0] = reluGradient.inputs[0];
    fused.inputs.insert(fused.inputs.end(), {forward.inputs[kOffsetInput], reluGradient.inputs[1]});
    if (hasSide) {
      becomeIdentity(draft.edit(reluGradient.id), {gradient.id, kSideGradientOutput}, gradient);
    } else {
      draft.remove(reluGradient.id, gradient.id);
    }
  };
  return fusion;
}

}  // namespace grapnel::fusion
