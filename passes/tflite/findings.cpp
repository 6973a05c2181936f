#include <ranges>

#include "core/graph/order.h"
#include "core/tflite/ops/accelerator.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "names/tflite.h"
#include "passes/tflite/builders/builders.h"
#include "passes/tflite/passes.h"

namespace grapnel::tflite {

namespace {

bool quantizes(const Graph& graph, const Node& node) {
  return node.is(op::QUANTIZE) && isFloating(graph.inputType(node, 0).dtype);
}

// A weight that is only stored narrow does not count.
bool dequantizesData(const Graph& graph, const Node& node) {
  return node.is(op::DEQUANTIZE) && graph.inputType(node, 0).quantization &&
         graph.producer(node, 0).op->category != Category::Weight;
}

// The float ops on some way from a DEQUANTIZE to a QUANTIZE, in the order of the data.
std::vector<const Node*> floatIslands(const Graph& graph) {
  NodeSet afterIntegers;
  std::vector<const Node*> floats;
  for (const Node* node : topologicalOrder(graph)) {
    const bool follows = node->isOperation() && isFloating(node->output().dtype) &&
                         std::ranges::any_of(node->inputs, [&](Port input) {
                           return afterIntegers.contains(input.node);
                         });
    if (follows) floats.push_back(node);
    if (follows || dequantizesData(graph, *node)) afterIntegers.insert(node->id);
  }
  NodeSet island;
  for (const Node* node : floats | std::views::reverse)
    if (std::ranges::any_of(graph.uses(node->id), [&](const Use& use) {
          return island.contains(use.consumer) || quantizes(graph, graph[use.consumer]);
        }))
      island.insert(node->id);
  std::erase_if(floats, [&](const Node* node) { return !island.contains(node->id); });
  return floats;
}

}  // namespace

std::vector<Remark> remarksOn(const Context& context) {
  const Graph& graph = context.graph;
  std::vector<Remark> remarks;
  NodeSet haveIntegerForms;
  for (const Node* node : graph.nodes()) {
    if (!isTfLite(*node) || !node->isOperation()) continue;
    if (isCustom(*node->op))
      remarks.push_back({node->op->name.starts_with("Flex") ? "flex-op" : "custom-op", node,
                         fmt::format("{} is a {}.", *node, node->op->name)});
    if (const std::string why = whyUnknownToLiteRt(*node); !why.empty())
      remarks.push_back({"unknown-to-litert", node, fmt::format("{} {}.", *node, why)});
    if (const std::optional<GpuFault> fault = gpuFaultAt(graph, *node))
      remarks.push_back({"not-on-gpu-delegate", node, fmt::format("{} {}.", *node, fault->why), 0,
                         isGlueOnGpu(*node, *fault) || matchGpuFit(context, *node)});
    const Node& before = graph.producer(*node, 0);
    if ((quantizes(graph, *node) && dequantizesData(graph, before)) ||
        (dequantizesData(graph, *node) && quantizes(graph, before) &&
         graph.uses(before.id).size() == 1))
      remarks.push_back({"quantize-round-trip", node,
                         fmt::format("{} turns back what {} has just made.", *node, before),
                         before.output().bytes(),
                         static_cast<bool>(matchRoundTrip(context, *node))});
    if (matchIntegerOp(context, *node)) haveIntegerForms.insert(makerOf(graph, *node).id);
  }
  for (const Node* node : floatIslands(graph))
    remarks.push_back(
        {"float-island", node,
         fmt::format("{} is a {} on floats, between integer tensors.", *node, node->op->name), 0,
         haveIntegerForms.contains(node->id)});
  return remarks;
}

}  // namespace grapnel::tflite
