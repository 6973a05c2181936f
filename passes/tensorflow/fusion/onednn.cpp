#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/driver/edit.h"
#include "passes/tensorflow/fusion/fusion.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::onednn {
namespace {

Obstacle checkKernel(const Node& node, const Op& native) {
  if (node.dtype() != DType::Float32 && node.dtype() != DType::BFloat16)
    return decline("{} works on {}, and oneDNN's form takes float32 and bfloat16", node,
                   node.dtype());
  if (native.signature.inputs.size() != node.op->signature.inputs.size())
    return decline("oneDNN's form of {} needs a workspace that the graph does not pass to it",
                   node);
  if (node.integerOr(attr::num_side_inputs, 0) > 0)
    return decline("{} has a side input, which oneDNN does not take", node);
  if (node.attributeOr(attr::transpose_a, false))
    return decline("{} transposes its first operand, which oneDNN does not", node);
  const bool forwardConvolution = node.isAnyOf({op::Conv2D, op::_FusedConv2D});
  if (node.attributeOr(attr::padding, std::string()) == "EXPLICIT" && !forwardConvolution)
    return decline("{} has explicit padding, which oneDNN's form does not take", node);
  for (const AttributeName window : {attr::ksize, attr::strides}) {
    const Shape sizes = node.attributeOr(window, Dims());
    if (sizes[0] > 1 || sizes[channelAxis(node.dataFormat(), sizes.rank())] > 1)
      return decline("{} slides along the batch or the channels, which oneDNN does not", node);
  }
  return std::nullopt;
}

Match<Edit> matchNative(const Context& context, const Node& node) {
  const std::string& name = node.op->name;
  if (node.op->layout.role != LayoutRole::Sensitive && !node.is(op::_FusedMatMul))
    return NotACandidate{};
  const Op& native = tensorflowOp("_MklNative" + name.substr(name.starts_with('_') ? 1 : 0));
  if (!native.registered) return NotACandidate{};
  if (!context.target.isOneDnn())
    return decline("{} has a oneDNN form, but the target is {}", node, context.target);
  if (auto obstacle =
          firstOf(context.isElsewhere(node), context.isMalformed(node), checkKernel(node, native)))
    return *obstacle;
  const bool cachesFilter = native.signature.defaults.find(attr::is_filter_const) &&
                            context.graph.producer(node, 1).constant();
  return Edit{
      fmt::format(
          "oneDNN has a kernel for {}, which TensorFlow finds under the name {}.{}", node,
          native.name,
          cachesFilter ? " Its weights are constant, so their reordered copy can be kept." : ""),
      [&node, &native, cachesFilter](Draft& draft) {
        Node& renamed = draft.edit(node.id);
        fusion::become(renamed, native.name, node);
        // TensorFlow finds these kernels only under this label.
        renamed.attributes.set(attr::_kernel, std::string("MklNameChangeOp"));
        if (cachesFilter) renamed.attributes.set(attr::is_filter_const, true);
      },
      Unread::Stays};
}

}  // namespace

void run(Context& context) { carryOutAt(context, kRename, context.graph.ids(), matchNative); }

}  // namespace grapnel::onednn
