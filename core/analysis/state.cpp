#include "core/analysis/state.h"

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/weights.h"
#include "core/graph/op_reader.h"

namespace grapnel {
namespace {

using Role = VariableUse::Role;

Role useOfHandle(const Node& reader, int input) {
  if (input == 0 && reader.has(Trait::ReadsVariable)) return Role::Reads;
  if (input == 0 && !reader.has(Trait::Reference) &&
      (reader.is(Kind::Identity) || reader.is(Kind::Switch) || reader.is(Kind::Enter)))
    return Role::Relays;
  if (reader.is(Kind::Identities)) return Role::Relays;
  if (reader.is(Kind::Result)) return Role::Returns;
  if (reader.is(Kind::While) || isBranch(reader) || reader.is(Kind::Call)) return Role::Calls;
  return reader.has(Trait::WritesVariable) ? Role::Writes : Role::Unknown;
}

// An op that takes no reference gets the value.
Role useOfReference(const Node& reader, int input) {
  if (!reader.op->registered) return Role::Unknown;
  const std::vector<Argument>& declared = reader.op->signature.inputs;
  if (std::ranges::none_of(declared, &Argument::isReference) || reader.is(Kind::IsInitialized))
    return Role::Reads;
  const std::vector<int> arguments = reader.argumentIndices(declared);
  if (input >= std::ssize(arguments)) return Role::Unknown;
  if (!declared[arguments[input]].isReference) return Role::Reads;
  if (reader.is(Kind::Switch) || reader.is(Kind::Enter) ||
      (reader.has(Trait::PassesOn) && reader.op->category != Category::Control))
    return Role::Relays;
  return reader.has(Trait::Reference) ? Role::Unknown : Role::Writes;
}

}  // namespace

bool holdsState(const Node& node) {
  const Category category = node.op->category;
  if (!node.isInFile() || category == Category::Input || category == Category::Control)
    return false;
  return isVariable(node) ||
         (!isPure(node) && (node.inputs.empty() || node.output().dtype == DType::Resource) &&
          !storageOf(node).empty());
}

std::string storageOf(const Node& node) { return node.reader().storage(node); }

std::optional<Port> VariableUse::passedOn() const {
  const bool passes = role == Role::Relays || (role == Role::Calls && reader->is(Kind::While));
  if (!passes) return std::nullopt;
  return Port{reader->id, input};
}

std::vector<VariableUse> usesOfVariable(const Graph& graph, Port variable, const NodeSet* among) {
  const bool isReference =
      isVariable(graph[variable.node]) && graph[variable.node].has(Trait::Reference);
  std::vector<VariableUse> uses;
  const auto follow = [&](Port port) {
    const bool bothOutputs = graph[port.node].is(Kind::Switch);
    for (const Use& use : graph.uses(port.node)) {
      if (use.isControl() || (use.output != port.index && !bothOutputs) ||
          (among && !among->contains(use.consumer)))
        continue;
      const Node& reader = graph[use.consumer];
      uses.push_back(
          {(isReference ? useOfReference : useOfHandle)(reader, use.input), &reader, use.input});
    }
  };
  follow(variable);
  for (std::size_t next = 0; next < uses.size();)
    if (const std::optional<Port> port = uses[next++].passedOn()) follow(*port);
  return uses;
}

StateAnalysis::StateAnalysis(const Model& model) : model_(model), calls_(model) {}

Storages StateAnalysis::storagesOf(const NodeSet& nodes) const {
  Storages storages = storagesOfCallees(nodes);
  for (const NodeId id : nodes)
    if (const Node& node = model_.graph()[id]; holdsState(node)) storages.insert(storageOf(node));
  return storages;
}

Storages StateAnalysis::storagesOfCallees(const NodeSet& nodes) const {
  Storages storages;
  forEachNodeFrom(model_, calls_, nodes, [&](int function, const Node& node) {
    if (function != 0 && holdsState(node)) storages.insert(storageOf(node));
  });
  return storages;
}

bool StateAnalysis::mayWrite(const VariableUse& use) const {
  if (use.role != Role::Calls) return use.role == Role::Writes || use.role == Role::Unknown;
  const std::vector<Call> calls = calls_.callsOf(*use.reader);
  const bool loops = use.reader->is(Kind::While);
  if (calls.empty() || (loops && calls.size() != 2)) return true;
  return std::ranges::any_of(calls, [&](const Call& call) {
    const ArgumentFate& fate = fateOf(call.function, use.input - call.firstInput);
    // Only a loop's body may give it back, and must: in the place where it came in.
    return fate.written || fate.results != (loops && &call == &calls.back() ? std::set{use.input}
                                                                            : std::set<int>());
  });
}

const StateAnalysis::ArgumentFate& StateAnalysis::fateOf(int function, int argument) const {
  constexpr int kDeepest = 64;
  // A recursive call finds this first entry, and so takes the variable for written.
  const auto [known, isNew] = fates_.try_emplace({function, argument}, ArgumentFate{true});
  const Function& callee = model_.functions[function];
  if (!isNew || argument < 0 || argument >= std::ssize(callee.arguments) || depth_ == kDeepest)
    return known->second;
  ArgumentFate fate;
  ++depth_;
  for (const VariableUse& use : usesOfVariable(callee.graph, {callee.arguments[argument], 0})) {
    fate.written = fate.written || mayWrite(use);
    if (use.role == Role::Returns)
      fate.results.insert(static_cast<int>(
          std::ranges::lower_bound(callee.results, use.reader->id) - callee.results.begin()));
  }
  --depth_;
  return known->second = fate;
}

std::map<std::string, std::vector<VariableUse>> StateAnalysis::writesAmong(
    const NodeSet& nodes) const {
  std::map<std::string, std::vector<VariableUse>> writes;
  for (const Node* node : model_.graph().nodes())
    if (isVariable(*node) && nodes.contains(node->id))
      for (const VariableUse& use : usesOfVariable(model_.graph(), {node->id, 0}, &nodes))
        if (mayWrite(use)) writes[storageOf(*node)].push_back(use);
  // A function that names the storage itself is not followed.
  for (const std::string& storage : storagesOfCallees(nodes)) writes.try_emplace(storage);
  return writes;
}

bool isFed(const Graph& graph, Port tensor) {
  return std::ranges::any_of(graph.uses(tensor.node), [&](const Use& use) {
    return use.output == tensor.index && graph[use.consumer].isFeedPoint();
  });
}

std::vector<NodeId> initializersOf(const Model& model) {
  std::vector<NodeId> left = model.loading.initializers;
  std::erase_if(left, [&](NodeId id) { return !model.graph().find(id); });
  return left;
}

NodeSet restoringNodes(const Model& model) {
  return model.loading.restore ? upstreamOf(model.graph(), {*model.loading.restore}) : NodeSet();
}

bool savesOrInitializes(const Graph& graph, const Node& node) {
  const auto handlesState = [](const Node& other) { return other.has(Trait::SetsUpState); };
  const auto groupsState = [&](const Node& other, auto isState) {
    return (other.is(Kind::Group) || (other.is(Kind::Identity) && !other.controls.empty())) &&
           std::ranges::all_of(other.controls, [&](NodeId id) { return isState(graph[id]); });
  };
  // A sharded saver groups its groups.
  return handlesState(node) || groupsState(node, [&](const Node& inner) {
           return handlesState(inner) || groupsState(inner, handlesState) ||
                  inner.output().dtype == DType::String;
         });
}

}  // namespace grapnel
