#include <map>

#include "names/tensorflow.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::layout {
namespace {

// The first compute capabilities whose tensor cores take float16, and bfloat16 or TensorFloat-32.
constexpr double kVolta = 7.0;
constexpr double kAmpere = 8.0;

struct Convolutions {
  std::map<DType, int> countByType;
  int count = 0;
  const Node* float32Gradient = nullptr;
};

Convolutions survey(const Model& model, const Scope& scope, const Target& target) {
  Convolutions found;
  for (const int function : scope.functions()) {
    for (const Node* node : model.graph(function).nodes()) {
      if (node->op->category != Category::Convolution || !target.hosts(node->device)) continue;
      if (node->isAnyOf({op::Conv2D, op::Conv3D})) {
        ++found.countByType[node->dtype()];
        ++found.count;
      } else if (node->op->name.starts_with("Conv") && node->dtype() == DType::Float32) {
        found.float32Gradient = node;
      }
    }
  }
  return found;
}

// Why convolutions of this type do not run on tensor cores, if they do not.
Obstacle missesTensorCores(DType dtype, const Convolutions& found, const Target& target) {
  if (dtype != DType::Float16 && dtype != DType::BFloat16 && dtype != DType::Float32)
    return decline("tensor cores do not take {}", dtype);
  const double needed = dtype == DType::Float16 ? kVolta : kAmpere;
  if (target.capability < needed)
    return decline("tensor cores take {} only from compute capability {:.1f} on", dtype, needed);
  if (dtype == DType::Float32 && found.float32Gradient)
    return decline("the graph trains in float32 ({} is a gradient)", *found.float32Gradient);
  return std::nullopt;
}

}  // namespace

std::string choose(const Model& model, const Scope& scope, Pipeline& pipeline) {
  const Target& target = pipeline.target;

  if (pipeline.layout == Layout::ChannelsFirst && !target.runsChannelsFirst())
    return "NCHW was asked for, but most of TensorFlow's stock CPU kernels run only NHWC.";
  if (pipeline.layout != Layout::Unknown) return "";

  pipeline.layout = Layout::ChannelsLast;
  if (!target.isGpu()) return "NHWC is chosen, as on every CPU.";
  const Convolutions found = survey(model, scope, target);
  int onTensorCores = 0;
  int largestMiss = 0;
  std::string miss = "the graph has no convolution that could use tensor cores";
  for (const auto& [dtype, count] : found.countByType) {
    const Obstacle obstacle = missesTensorCores(dtype, found, target);
    if (!obstacle) onTensorCores += count;
    if (!obstacle || count <= largestMiss) continue;
    largestMiss = count;
    miss = obstacle->why;
  }
  if (found.count > 0 && 2 * onTensorCores >= found.count)
    return fmt::format(
        "NHWC is chosen for {}: {} of {} convolutions can use tensor cores, which prefer it.",
        target, onTensorCores, found.count);
  pipeline.layout = Layout::ChannelsFirst;
  return fmt::format("NCHW is chosen for {}: {}.", target, miss);
}

}  // namespace grapnel::layout
