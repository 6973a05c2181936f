#include "core/verify/partial_run.h"

#include "core/verify/region.h"
#include "core/verify/stand_in.h"
#include "kernels/error.h"

namespace grapnel {

const Tensor& PartialRun::valueOf(Port tensor, const Draw& draw) {
  if (const Node& maker = flat_[tensor.node];
      !isComputable(maker) && !isNumeric(flat_.typeOf(tensor).dtype))
    fail("what {} gives cannot be made up", maker.name);
  std::set<NodeId> needed;
  for (std::vector open{tensor.node}; !open.empty();) {
    const Node& node = flat_[open.back()];
    open.pop_back();
    if (values_.contains(node.id) || !needed.insert(node.id).second) continue;
    if (isComputable(node) || hasStandIn(node))
      for (const Port input : node.inputs) open.push_back(input.node);
  }
  for (const NodeId id : needed) {
    if (timeLeft_ < Seconds::zero() || bytesLeft_ < 0) fail("too much would have to run before it");
    const Deadline deadline(timeLeft_);
    for (const Tensor& value : values_[id] = outputsOf(flat_[id], draw))
      bytesLeft_ -= static_cast<double>(value.bytes());
    timeLeft_ = deadline.left();
  }
  if (tensor.index >= std::ssize(values_[tensor.node]))
    fail("it reads an output that does not exist");
  return values_[tensor.node][tensor.index];
}

std::vector<Tensor> PartialRun::outputsOf(const Node& node, const Draw& draw) {
  std::vector<Tensor> tensors;
  if (isComputable(node) || hasStandIn(node)) {
    for (const Port input : node.inputs) tensors.push_back(valueOf(input, draw));
    return computeAlone(node, tensors);
  }
  for (Port port{node.id, 0}; port.index < std::ssize(node.outputs); ++port.index)
    tensors.push_back(isNumeric(node.output(port.index).dtype) ? draw(port, sized_.typeOf(port))
                                                               : Tensor());
  return tensors;
}

}  // namespace grapnel
