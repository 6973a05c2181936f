#include "core/runtime/conditions.h"

#include "core/analysis/liveness.h"
#include "core/runtime/executor.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

// A Switch passes on its first input, wherever its readers run at all.
std::optional<Tensor> smallValueOf(const Graph& graph, Port tensor, int& opsLeft) {
  constexpr double kMostBytes = 4096;
  const Node& node = graph[tensor.node];
  const TensorType& type = graph.typeOf(tensor);
  if (--opsLeft < 0) return std::nullopt;
  if (node.is(Kind::Switch) && node.inputCount() == 2)
    return smallValueOf(graph, node.inputs[0], opsLeft);
  if (!isNumeric(type.dtype) || !type.shape.isComplete() || type.bytes() > kMostBytes)
    return std::nullopt;
  if (node.constant()) return node.constant()->dense();
  if (node.inputs.empty() || node.op->category == Category::Input || !isPure(node))
    return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Port input : node.inputs) {
    std::optional<Tensor> value = smallValueOf(graph, input, opsLeft);
    if (!value) return std::nullopt;
    inputs.push_back(std::move(*value));
  }
  if (!whyNotRunnable(node).empty()) return std::nullopt;
  const std::vector<Tensor> outputs = evaluate(node, inputs);
  return tensor.index < std::ssize(outputs) ? std::optional(outputs[tensor.index]) : std::nullopt;
}

}  // namespace

std::optional<bool> computedFlag(const Graph& graph, Port predicate) {
  if (const std::optional<bool> flag = constantFlag(graph, predicate)) return flag;
  try {
    int opsLeft = 48;
    const std::optional<Tensor> value = smallValueOf(graph, predicate, opsLeft);
    if (!value || value->dtype() != DType::Bool || value->size() != 1) return std::nullopt;
    return value->toDoubles()[0] != 0;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace grapnel
