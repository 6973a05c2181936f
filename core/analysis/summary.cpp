#include "core/analysis/summary.h"

#include <algorithm>
#include <climits>

#include "core/analysis/liveness.h"
#include "core/analysis/state.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/analysis/work.h"
#include "core/graph/op_reader.h"

namespace grapnel {
namespace {

const TensorType* parameterOf(const Node& node) {
  if (node.op->category != Category::Weight || !node.inputs.empty()) return nullptr;
  const TensorType& type = heldBy(node);
  const bool quantized =
      type.dtype == DType::QInt8 || type.dtype == DType::QUInt8 ||
      (node.has(Trait::Implicit) && type.dtype != DType::Bool && byteSize(type.dtype) <= 1);
  return isFloating(type.dtype) || quantized ? &type : nullptr;
}

Summary countNodes(const Graph& graph) {
  Summary summary;
  std::map<const Op*, int> counts;
  for (const Node* node : graph.nodes()) {
    if (!node->isOperation()) continue;
    ++counts[node->op];
    if (node->op->layout.role == LayoutRole::Sensitive) ++summary.nodesByLayout[node->formatName()];
  }
  for (const auto& [op, count] : counts) {
    summary.nodes += count;
    summary.nodesByOp[op->name] += count;
    summary.nodesByCategory[op->category] += count;
    if (op->layout.fixed == Layout::ChannelsFirst)
      summary.nodesByLayout[std::string(toString(Layout::ChannelsFirst))] += count;
  }
  return summary;
}

void addCost(Summary& summary, const Graph& graph, const Node& node, double runs) {
  if (const TensorType* parameter = parameterOf(node)) {
    summary.parameters += parameter->presumed().shape.leastElements();
    summary.parameterBytes += parameter->bytes();
  }
  summary.multiplyAdds += runs * presumedMultiplyAdds(graph, node);
  summary.bytesTransposed += runs * bytesTransposed(node);
  if (node.output().presumed().shape.isComplete()) return;
  summary.multiplyAddsAreOpen |= node.doesMultiplyAdds();
  summary.bytesTransposedAreOpen |= node.is(Kind::Transpose);
}

std::vector<Port> portsOf(const std::vector<ModelSignature::Tensor>& tensors) {
  return transformed(tensors, &ModelSignature::Tensor::port);
}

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

int soleCallee(const Model& model) {
  if (!firstSignature(model)) return 0;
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

bool hasLayers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), &Node::doesMultiplyAdds);
}

// Of a graph that only chooses between networks, the first of them. Any other stands for itself.
int firstBranch(const Model& model, int function) {
  const Graph& graph = model.graph(function);
  if (hasLayers(graph)) return function;
  std::vector<const Node*> callers = graph.nodes();
  std::erase_if(callers, [](const Node* node) { return node->reader().callees(*node).empty(); });
  if (callers.size() != 1) return function;
  if (!callers[0]->is(Kind::If) && !callers[0]->is(Kind::Case)) return function;
  for (const Call& call : CallGraph(model).callsOf(*callers[0]))
    if (hasLayers(model.graph(call.function))) return call.function;
  return function;
}

}  // namespace

const ModelSignature* firstSignature(const Model& model) {
  const auto exists = [&](const ModelSignature::Tensor& tensor) {
    return model.graph().find(tensor.port.node) != nullptr;
  };
  for (const ModelSignature& signature : model.signatures)
    if (std::ranges::all_of(signature.outputs, exists) &&
        std::ranges::all_of(signature.inputs, exists))
      return &signature;
  return nullptr;
}

std::vector<Port> modelInputs(const Model& model) {
  if (const ModelSignature* signature = firstSignature(model)) return portsOf(signature->inputs);
  std::vector<Port> inputs;
  for (const Node* node : model.graph().nodes())
    if (node->is(Kind::Input)) inputs.push_back({node->id, 0});
  return inputs;
}

std::vector<Port> modelOutputs(const Model& model) {
  if (const ModelSignature* signature = firstSignature(model)) return portsOf(signature->outputs);
  const Graph& graph = model.graph();
  std::vector<Port> outputs;
  // Its callers reach its functions through its objects, past the main graph.
  if (model.loading.hasObjects && model.signatures.empty()) return outputs;
  const NodeSet initializers(model.loading.initializers.begin(), model.loading.initializers.end());
  for (const Node* node : graph.nodes())
    if (graph.uses(node->id).empty() && !savesOrInitializes(graph, *node) &&
        !initializers.contains(node->id))
      outputs.push_back({node->id, 0});
  return outputs;
}

double bytesTransposed(const Node& node) {
  // Where tensors have strides, a transpose is only a view.
  return node.is(Kind::Transpose) && node.reader().memoryFormat(node, 0).name.empty()
             ? node.output().bytes()
             : 0;
}

Summary summarize(const Graph& graph) {
  Summary summary = countNodes(graph);
  for (const Node* node : graph.nodes()) addCost(summary, graph, *node, 1);
  return summary;
}

Summary summarize(const Model& model) {
  Summary summary = countNodes(model.graph());
  const RunningTotals totals(model);
  for (int function = 0; function < std::ssize(model.functions); ++function)
    for (const Graph& graph = model.graph(function); const Node* node : graph.nodes())
      if (const double runs = totals.runsOf(function, node->id); runs > 0)
        addCost(summary, graph, *node, runs);
  return summary;
}

std::string Summary::describeMultiplyAdds() const {
  return atLeast(formatCount(multiplyAdds), multiplyAddsAreOpen);
}

std::string Summary::describeTransposed() const {
  return atLeast(formatBytes(bytesTransposed), bytesTransposedAreOpen);
}

int networkFunction(const Model& model) {
  return model.functions.size() == 1 ? 0 : firstBranch(model, soleCallee(model));
}

RunningTotals::RunningTotals(const Model& model)
    : calls_(model), functions_(model.functions.size()), ranks_(model.functions.size()) {
  for (int rank = 0; const int function : calls_.callersFirst()) ranks_[function] = rank++;
  if (firstSignature(model)) {
    const NodeSet needed = upstreamOf(model.graph(), nodesOf(modelOutputs(model)));
    for (const NodeId id : model.graph().ids())
      if (!needed.contains(id)) idle_.insert(id);
  }
  for (int function = 0; function < std::ssize(functions_); ++function)
    for (const Node* node : model.graph(function).nodes()) count(function, *node, 1);
  addRuns(0, 1);
}

void RunningTotals::declare(const Function& copy) {
  calls_.declare(copy.name);
  // One that is no copy comes from an engine or a conversion, after the functions that it calls.
  ranks_.push_back(copy.original != 0 ? ranks_[copy.original]
                                      : INT_MAX - static_cast<int>(ranks_.size()));
  functions_.emplace_back();
}

void RunningTotals::derive(NodeId node, NodeId source) {
  if (idle_.contains(source)) idle_.insert(node);
}

void RunningTotals::replace(int function, const Node* before, const Node* after) {
  if (before) count(function, *before, -1);
  if (after) count(function, *after, 1);
}

void RunningTotals::count(int function, const Node& node, int sign) {
  if (!node.isOperation() || idle_.contains(node.id)) return;
  const bool open = node.is(Kind::Transpose) && !node.output().presumed().shape.isComplete();
  const Totals part{1, bytesTransposed(node), open ? 1.0 : 0.0};
  Account& account = functions_[function];
  account.own.add(part, sign);
  totals_.add(part, sign * account.runs);
  for (const Call& call : calls_.callsOf(node)) {
    // A call that leads back up is a recursion, which counts once.
    if (ranks_[call.function] <= ranks_[function]) continue;
    account.callsTo[call.function] += sign;
    if (account.runs != 0) addRuns(call.function, sign * account.runs);
  }
}

// Callers go first, so that a function which many of them share is visited once.
void RunningTotals::addRuns(int function, double runs) {
  std::map<std::pair<int, int>, double> due{{{ranks_[function], function}, runs}};
  while (!due.empty()) {
    const auto [place, more] = *due.begin();
    due.erase(due.begin());
    Account& account = functions_[place.second];
    account.runs += more;
    totals_.add(account.own, more);
    for (const auto& [callee, calls] : account.callsTo)
      if (calls != 0) due[{ranks_[callee], callee}] += more * calls;
  }
}

void Totals::add(const Totals& part, double times) {
  nodes += part.nodes * times;
  bytesTransposed += part.bytesTransposed * times;
  openTransposes += part.openTransposes * times;
}

std::string Totals::describeNodes() const {
  constexpr double kMost = 1e18;
  return counted(static_cast<std::size_t>(std::clamp(nodes, 0.0, kMost)), "node");
}

std::string Totals::describeTransposed() const {
  return atLeast(formatBytes(bytesTransposed), openTransposes > 0);
}

}  // namespace grapnel
