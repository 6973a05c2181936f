#include "views/canvas/roles.h"

#include <algorithm>

#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/verify/region.h"

namespace grapnel {

namespace {

// Other passes' transposes and reshapes are part of the model, and get boxes.
bool isAdapter(const Step& step, const Node& node) {
  const bool converts = step.pass.starts_with("layout") || step.pass == "fold-transposes";
  return converts && !node.inputs.empty() &&
         (node.op->category == Category::Transpose || node.is(Kind::Reshape));
}

bool isRead(const Graph& graph, NodeId id) {
  return !std::ranges::all_of(graph.uses(id), &Use::isControl);
}

}  // namespace

bool changesType(const Node& node) {
  return node.outputs.size() == 1 && !node.inputs.empty() &&
         (node.is(Kind::Cast) || (node.has(Trait::MarksQuantization) && !node.doesMultiplyAdds()));
}

Roles::Roles(const History& history, int function, StepRange range)
    : roles_(history.result().nextId, Role::Box) {
  const Graph first = history.at(range.from).graph(function);
  const Graph last = history.at(range.to).graph(function);
  for (const Node* node : topologicalOrder(first))
    if (isRead(first, node->id)) isWeight(*node) ? fold(*node) : mountIfConverter(*node);

  for (int number = 1; number <= range.to; ++number) {
    if (history.step(number).function == function) castAdded(history.step(number), last);
  }
  findChoresIn(history, function, range);
}

void Roles::findChoresIn(const History& history, int function, StepRange range) {
  chores_ = findChores(history.at(range.from), function);
  if (chores_.empty()) return;
  const Model last = history.at(range.to);
  const Chores atLast = range.steps() > 0 ? findChores(last, function) : Chores();
  for (int number = range.from + 1; number <= range.to; ++number) {
    const Step& step = history.step(number);
    for (const Change& change : step.changes) {
      if (step.function != function || !change.added()) continue;
      if (!last.graph(function).find(change.id)) {
        chores_.emplace(change.id, choreOf(step.node->id));
      } else if (const auto found = atLast.find(change.id); found != atLast.end()) {
        chores_.insert(*found);
      }
    }
  }
}

Chore Roles::choreOf(NodeId id) const {
  const auto found = chores_.find(id);
  return found == chores_.end() ? Chore::None : found->second;
}

std::optional<NodeId> Roles::hostOf(const Graph& graph, NodeId id) const {
  while ((*this)[id] != Role::Box) {
    const Uses& uses = graph.uses(id);
    auto use = std::ranges::find_if(uses, [&](const Use& one) {
      return !one.isControl() && choreOf(one.consumer) == choreOf(id);
    });
    if (use == uses.end()) use = std::ranges::find_if_not(uses, &Use::isControl);
    if (use == uses.end()) return std::nullopt;
    id = use->consumer;
  }
  return id;
}

// A step adds a node after the nodes that it reads, so the order of the ids serves.
void Roles::castAdded(const Step& step, const Graph& last) {
  for (const Descent& descent : step.descents) {
    // An heir is named among the descents, though the step may leave it as it is.
    const Change* change = step.changeOf(descent.node);
    if (!change || !change->added() || change->removed()) continue;
    const Node& node = *change->after;
    const bool endsGraph = last.find(node.id) && !isRead(last, node.id);
    if (endsGraph || roles_[node.id] == Role::Folded) continue;
    if (isWeight(node)) {
      fold(node);
    } else if (isAdapter(step, node)) {
      roles_[node.id] =
          node.inputs[0].node == descent.source ? Role::RiderAtSource : Role::RiderAtReader;
    } else {
      mountIfConverter(node);
    }
  }
}

void Roles::mountIfConverter(const Node& node) {
  const auto isFolded = [&](Port input) { return roles_[input.node] == Role::Folded; };
  if (!changesType(node) || !node.controls.empty() || isFolded(node.inputs[0]) ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), isFolded))
    return;
  roles_[node.id] =
      node.is(Kind::Cast) || node.is(Kind::Dequantize) ? Role::RiderAtReader : Role::RiderAtSource;
}

void Roles::fold(const Node& node) {
  roles_[node.id] = Role::Folded;
  if (node.is(Kind::Absent)) leftOut_.insert(node.id);
  if (node.is(Kind::Cast)) castWeights_.insert(node.id);
}

bool Roles::isWeight(const Node& node) const {
  if (node.inputs.empty())
    return node.op->category == Category::Weight || node.isStandIn() ||
           node.output().dtype == DType::Resource;
  const bool readsWeights = std::ranges::all_of(
      node.inputs, [&](Port input) { return roles_[input.node] == Role::Folded; });
  // ONNX's exporters spell each size out as a row of ops, which would outnumber the layers.
  const bool mayComputeSizes = node.labels && node.isOperation() && node.op->kernel &&
                               node.outputs.size() == 1 && isIndex(node.output()) &&
                               node.output().shape.isComplete();
  if (mayComputeSizes && (readsWeights || node.output().values)) return true;
  const bool dequantizes = node.is(Kind::Multiply) && castWeights_.contains(node.inputs[0].node);
  return (relaysWeight(node) || dequantizes) && readsWeights;
}

Trace Roles::trace(const Graph& graph, const Node& reader, int input) const {
  Trace found{reader.inputs[input], {}};
  while (rides(found.source.node) && !graph[found.source.node].inputs.empty()) {
    found.riders.insert(found.riders.begin(), found.source.node);
    found.source = graph[found.source.node].inputs[0];
  }
  return found;
}

}  // namespace grapnel
