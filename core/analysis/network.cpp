#include "core/analysis/network.h"

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/analysis/reachable.h"
#include "core/analysis/summary.h"

namespace grapnel {
namespace {

bool onlyHandsOn(const Node& node) {
  return node.inputs.empty() || node.has(Trait::PassesOn) || node.is(Kind::Result) ||
         node.is(Kind::ReadVariable) || node.is(Kind::DefaultedInput);
}

// Null unless one call is all that these nodes need.
const Node* soleCall(const Graph& graph, const std::vector<NodeId>& results) {
  const Node* call = nullptr;
  for (const NodeId id :
       reachableFrom(graph, {results.begin(), results.end()}, Direction::Upstream)) {
    if (onlyHandsOn(graph[id])) continue;
    if (call || !graph[id].is(Kind::Call)) return nullptr;
    call = &graph[id];
  }
  return call;
}

}  // namespace

int networkFunction(const Model& model) {
  if (model.functions.size() == 1 || !firstSignature(model)) return 0;
  const Node* call = soleCall(model.graph(), nodesOf(modelOutputs(model)));
  if (!call) return 0;
  const CallGraph calls(model);
  int function = 0;
  while (call) {
    const std::vector<Call> callees = calls.callsOf(*call);
    if (callees.size() != 1 || calls.isUnderRecursion(callees[0].function)) break;
    function = callees[0].function;
    call = soleCall(model.graph(function), model.functions[function].results);
  }
  return function;
}

}  // namespace grapnel
