#include "core/analysis/resizing.h"

#include <ranges>

#include "core/analysis/calls.h"
#include "core/analysis/liveness.h"
#include "core/analysis/model_inference.h"
#include "core/graph/dialect.h"
#include "core/graph/order.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"

namespace grapnel {
namespace {

void forgetStoredShapes(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!node.op->registered && !node.is(Kind::Argument) && !node.labels) return;
  if (node.is(Kind::ReadVariable) || node.output().dtype == DType::Resource) return;
  graph.change(id, [](Node& stale) { stale.reader().forgetStoredShapes(stale); });
}

// Gives the functions that it has been through, callers first.
std::vector<int> forgetDownstream(Model& model, NodeId input) {
  const CallGraph calls(model);
  const std::set<NodeId> downstream = reachableFrom(model.graph(), {input}, Direction::Downstream);
  std::set<int> reached{0};
  std::vector<int> order;
  for (const int function : calls.callersFirst()) {
    if (!reached.contains(function)) continue;
    order.push_back(function);
    // Its objects cannot call it with the new shape, and will not be written.
    model.functions[function].exported = false;
    Graph& graph = model.functions[function].graph;
    for (const NodeId id :
         function == 0 ? std::vector(downstream.begin(), downstream.end()) : graph.ids()) {
      for (const Call& call : calls.callsOf(graph[id]))
        if (call.direct) reached.insert(call.function);
      forgetStoredShapes(graph, id);
    }
  }
  return order;
}

// The sizes that a Reshape or a transposed convolution should now be told, if they spell the batch.
std::optional<Dims> sizesForNewBatch(const Graph& graph, const Graph& before, const Node& node,
                                     int sizes, int data) {
  const Node& old = before[node.id];
  const Shape& was = before.inputType(old, data).shape;
  const Shape& is = graph.inputType(node, data).shape;
  std::optional<Dims> target = graph.inputType(node, sizes).values;
  if (!target || target->empty() || !allKnown(*target) ||
      target != before.inputType(old, sizes).values)
    return std::nullopt;
  const Dim first = target->front();
  if (first < 1 || was[0] < 1 || is[0] == was[0] || (first % was[0] != 0 && was[0] % first != 0))
    return std::nullopt;

  const bool onlyBatch = !is.hasRank() || compatible(is.with(0, was[0]), was);
  if (node.is(Kind::Reshape) && onlyBatch && old.output().shape.isComplete())
    return withMinusOne(old.output().shape.with(0, kUnknown));
  const Dim scaled = multiply(first, is[0]);
  if (!isKnown(scaled) || scaled % was[0] != 0) return std::nullopt;
  target->front() = scaled / was[0];
  return target;
}

bool openBatch(Model& model, int function, const Graph& before) {
  Graph& graph = model.functions[function].graph;
  NameSet names;
  for (const Node* node : graph.nodes()) names.insert(node->name);
  bool changed = false;
  for (const NodeId id : topologicalIds(graph)) {
    const bool reshapes = graph[id].is(Kind::Reshape);
    const bool transposed = graph[id].op->category == Category::Convolution &&
                            graph[id].op->layout.inputs[0] == PortRole::Vector;
    const int input = reshapes ? 1 : 0;
    if (const auto sizes = reshapes || transposed
                               ? sizesForNewBatch(graph, before, graph[id], input, reshapes ? 0 : 2)
                               : std::nullopt) {
      auto reader = std::make_shared<Node>(graph[id]);
      auto constant = std::make_shared<Node>(model.dialect->constant(
          Constant::ofInts(*sizes, {std::ssize(*sizes)}, graph.inputType(*reader, input).dtype)));
      constant->id = model.nextId++;
      constant->name = names.claim(reader->name + "/sizes");
      constant->controls = graph.producer(*reader, input).controls;
      constant->outputs = inferOutputs(graph, *constant);
      const NodeId old = std::exchange(reader->inputs[input], {constant->id, 0}).node;
      graph.put(constant->id, constant);
      graph.put(id, reader);
      dropUnread(model.functions[function], {{old, 0}});
      changed = true;
    }
    if (changed && graph[id].op->inferShapes) graph.setOutputs(id, inferOutputs(graph, graph[id]));
  }
  return changed;
}

// Whether all that was known of a tensor still holds.
bool refines(const TensorType& now, const TensorType& old) {
  const Shape is = withoutSymbols(now.shape);
  const Shape was = withoutSymbols(old.shape);
  return now.dtype == old.dtype && compatible(is, was) && unify(is, was) == is;
}

bool mayHaveOtherShapes(const Graph& graph, const Node& node, const Graph& before) {
  const NodePtr& old = before.find(node.id);
  if (!old) return false;
  for (int input = 0; input < node.inputCount(); ++input)
    if (!refines(graph.inputType(node, input), before.inputType(*old, input))) return true;
  return !refines(node.output(), old->output()) ||
         (node.attributes != old->attributes && (!node.op->inferShapes || node.outputs.size() > 1));
}

}  // namespace

void forgetStaleShapes(Model& model, const Model& before) {
  const CallGraph calls(model);
  std::set<int> changed;
  for (const int function : calls.callersFirst() | std::views::reverse) {
    const Graph& graph = model.graph(function);
    std::set<NodeId> stale;
    for (const Node* node : graph.nodes())
      if (mayHaveOtherShapes(graph, *node, before.graph(function)) ||
          std::ranges::any_of(calls.callsOf(*node),
                              [&](const Call& call) { return changed.contains(call.function); }))
        stale.insert(node->id);
    stale = reachableFrom(graph, std::move(stale), Direction::Downstream);
    if (stale.empty()) continue;
    changed.insert(function);
    for (const NodeId id : stale) forgetStoredShapes(model.functions[function].graph, id);
  }
  if (!changed.empty()) inferModel(model);
}

void followNewShape(Model& model, const Model& before, NodeId input) {
  // What one function's Reshape gives, the next round carries into the others.
  constexpr int kMostRounds = 32;
  const std::vector<int> functions = forgetDownstream(model, input);
  bool changed = true;
  for (int round = 0; round < kMostRounds && changed; ++round) {
    inferModel(model);
    changed = false;
    for (const int function : functions)
      changed = openBatch(model, function, before.graph(function)) || changed;
  }
}

void redirectReaders(Graph& graph, Port from, Port to) {
  for (const Use use : Uses(graph.uses(from.node)))
    if (use.output == from.index && use.consumer != to.node)
      graph.change(use.consumer, [&](Node& reader) { reader.inputs[use.input] = to; });
}

void dropUnread(Function& function, std::vector<Port> candidates) {
  while (!candidates.empty()) {
    const NodePtr node = function.graph.find(candidates.back().node);
    candidates.pop_back();
    if (!node || node->is(Kind::Argument) || !function.graph.uses(node->id).empty() ||
        std::ranges::count(function.pinned, node->id) > 0)
      continue;
    function.graph.put(node->id, nullptr);
    candidates.insert(candidates.end(), node->inputs.begin(), node->inputs.end());
  }
}

}  // namespace grapnel
