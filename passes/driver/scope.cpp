#include "passes/driver/scope.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/summary.h"
#include "core/graph/dialect.h"
#include "core/graph/tensor_name.h"

namespace grapnel {
namespace {

Obstacle barsCallee(const CallGraph& calls, const Node& caller, const Call& call,
                    const Function& callee, const Target& target) {
  if (calls.isUnderRecursion(call.function))
    return decline("{}, which {} calls, is part of a recursion", callee.name, caller);
  if (caller.has(Trait::Dataset))
    return decline("{} is run by the dataset op {}, so it stays on the CPU as it is", callee.name,
                   caller);
  if (callee.sealed)
    return decline("{}, which {} calls, is rewritten only once it is inlined", callee.name, caller);
  if (!call.direct && !carriedBy(caller, callee))
    return decline("{} is used by {}, a {}, which does not simply call it", callee.name, caller,
                   caller.op->name);
  if (!target.hosts(caller.device))
    return decline("{} is called by {} on {}, which is not the target", callee.name, caller,
                   caller.device);
  if (call.compiled)
    return decline("{} is compiled by XLA for {}, and XLA chooses its own layouts and fusions",
                   callee.name, caller);
  return std::nullopt;
}

double mostGrowthOf(const Model& model) {
  double bytes = 0;
  for (const Function& function : model.functions)
    for (const Node* node : function.graph.nodes())
      if (const Constant* value = node->stored ? node->stored.get() : node->constant())
        bytes += static_cast<double>(value->bytes.size());
  // The bytes on top are for sizes and axes.
  return model.dialect->format().isKeptSmall ? bytes / 100 + 256 : bytes / 20 + 4096;
}

}  // namespace

Scope::Scope(const Model& model, const Pipeline& pipeline)
    : calls_(model),
      skipped_(pipeline.skip.begin(), pipeline.skip.end()),
      within_(pipeline.within),
      mostGrowth_(mostGrowthOf(model)),
      forTables_(model.dialect->format().isKeptSmall ? 0 : 124e3) {
  // The first edit has made the kept tensors the model's own outputs.
  if (pipeline.keep.empty() || !pipeline.edits.empty()) {
    outputs_ = modelOutputs(model);
    for (const ModelSignature& signature : model.signatures | std::views::drop(1))
      for (const auto& output : signature.outputs) outputs_.push_back(output.port);
  } else {
    outputs_ = NameIndex(model.graph()).getAll(pipeline.keep);
  }
  kept_.insert(outputs_.begin(), outputs_.end());
  for (const Function& function : model.functions) pin(function);
  for (const ModelSignature& signature : model.signatures)
    for (const auto& output : signature.outputs) kept_.insert(output.port);
  chooseFunctions(model, pipeline.target);
}

void Scope::pin(const Function& function) {
  for (const NodeId id : function.pinned) kept_.insert({id, 0});
}

void Scope::keepOnly(std::vector<Port> outputs) {
  kept_ = {outputs.begin(), outputs.end()};
  outputs_ = std::move(outputs);
}

void Scope::narrow(const Model& model, const Pipeline& settings) {
  within_ = NamePattern(settings.within);
  calls_ = CallGraph(model);
  chooseFunctions(model, settings.target);
}

void Scope::chooseFunctions(const Model& model, const Target& target) {
  functions_.clear();
  barred_.clear();
  std::vector<bool> reached(model.functions.size());
  std::vector<bool> barred(model.functions.size());
  reached[0] = true;
  for (const int function : calls_.callersFirst()) {
    const bool runs = reached[function] || model.functions[function].exported;
    if (!runs || calls_.isUnderRecursion(function)) continue;
    if (reached[function] && !barred[function]) functions_.push_back(function);
    if (model.functions.size() == 1) return;

    const Graph& graph = model.graph(function);
    for (const Node* node : graph.nodes()) {
      for (const Call& call : calls_.callsOf(*node)) {
        const Obstacle obstacle =
            barsCallee(calls_, *node, call, model.functions[call.function], target);
        if (obstacle && !barred[call.function])
          barred_.push_back({function, graph.find(node->id), obstacle->why});
        barred[call.function] = barred[call.function] || barred[function] || obstacle.has_value();
        reached[call.function] = reached[call.function] || reached[function];
      }
    }
  }
}

bool Scope::keeps(NodeId node, int firstPort) const {
  const auto port = kept_.lower_bound({node, firstPort});
  return port != kept_.end() && port->node == node;
}

Obstacle Scope::forbids(std::string_view rule, const Node& node) const {
  if (!within_.matches(node.name))
    return decline("{} is outside the nodes that the pipeline is limited to", node);
  if (skipped_.empty()) return std::nullopt;
  if (skipped_.contains(rule))
    return decline("The rule {} is switched off, so {} stays as it is", rule, node);
  if (skipped_.contains(fmt::format("{}@{}", rule, node)))
    return decline("The rule {} is switched off for {}", rule, node);
  return std::nullopt;
}

}  // namespace grapnel
