#include "core/analysis/state.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/runtime/executor.h"
#include "core/tensorflow/files/variables.h"
#include "kernels/error.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using Writes = std::map<std::string, std::vector<VariableUse>>;

// The nodes that give the same values whenever and wherever they run.
NodeSet settledAmong(const Graph& graph, const NodeSet& nodes, const Writes& writes) {
  NodeSet settled;
  const auto isSettled = [&](NodeId id) { return settled.contains(id); };
  for (const Node* node : topologicalOrder(graph)) {
    const bool steady = isVariable(*node) ? node->stored && !writes.contains(storageOf(*node))
                                          : isPure(*node) || node->is(op::ReadVariableOp);
    if (nodes.contains(node->id) && steady && whyNotRunnable(*node).empty() &&
        std::ranges::all_of(node->inputs, isSettled, &Port::node) &&
        std::ranges::all_of(node->controls, isSettled))
      settled.insert(node->id);
  }
  return settled;
}

std::map<std::string, ConstantPtr> valuesLeftBy(const Model& model, const NodeSet& nodes,
                                                const Writes& writes) {
  const Graph& graph = model.graph();
  const NodeSet settled = settledAmong(graph, nodes, writes);
  std::vector<std::string> storages;
  std::vector<Port> sources;
  for (const auto& [storage, uses] : writes) {
    if (uses.size() != 1) continue;
    const Node& writer = *uses[0].reader;
    if (writer.isAnyOf({op::Assign, op::AssignVariableOp}) && writer.inputCount() == 2 &&
        writer.controls.empty() && isVariable(graph.producer(writer, 0)) &&
        settled.contains(writer.inputs[1].node)) {
      storages.push_back(storage);
      sources.push_back(writer.inputs[1]);
    }
  }
  std::map<std::string, ConstantPtr> values;
  try {
    for (const Tensor& value : Program(model, {}, sources).run())
      values.emplace(storages[values.size()], Constant::of(value));
  } catch (const Error&) {
    return {};
  }
  return values;
}

}  // namespace

bool runInitializers(Model& model) {
  const NodeSet nodes = upstreamOf(model.graph(), initializersOf(model));
  if (nodes.empty()) return false;
  const Writes writes = StateAnalysis(model).writesAmong(nodes);
  if (writes.empty()) return false;
  auto values = valuesLeftBy(model, nodes, writes);
  Graph& graph = model.functions[0].graph;
  for (const NodeId id : graph.idsWhere(isVariable))
    if (writes.contains(storageOf(graph[id])))
      graph.change(id, [&](Node& variable) { variable.stored = values[storageOf(variable)]; });
  return true;
}

}  // namespace grapnel
