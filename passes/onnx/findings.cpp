#include "passes/onnx/findings.h"

#include "passes/onnx/declarations.h"

namespace grapnel::onnx {

std::vector<Remark> remarksOn(const Context& context) {
  const bool fixable = !context.model.functions[context.function].sealed;
  std::vector<Remark> remarks;
  for (const Node* node : context.graph.nodes()) {
    const auto note = [&](std::string_view code, std::string message) {
      if (!message.empty()) remarks.push_back({code, node, std::move(message), 0, fixable});
    };
    note("stale-shape", staleShapeAt(context.graph, *node));
    note("fixed-batch", fixedBatchAt(context.model, context.graph, *node));
    if (isListedAsInput(*node))
      note("weight-as-input", fmt::format("{} has an initializer, and is an input too.", *node));
  }
  return remarks;
}

}  // namespace grapnel::onnx
