#include "core/analysis/state.h"

#include <algorithm>

#include "core/analysis/weights.h"

namespace grapnel {
namespace {

using Kind = VariableUse::Kind;

Kind useOfHandle(const Node& reader, int input) {
  static constexpr std::string_view kReads[] = {"ReadVariableOp", "VariableShape", "ResourceGather",
                                                "ResourceGatherNd", "VarIsInitializedOp"};
  const std::string& op = reader.op->name;
  if (input == 0 && std::ranges::count(kReads, op) > 0) return Kind::Reads;
  if (input == 0 && (op == "Identity" || op == "Switch" || op == "Enter")) return Kind::Relays;
  if (op == "IdentityN") return Kind::Relays;
  if (op == "_Retval") return Kind::Returns;
  if (isWhileLoop(reader) || isBranch(reader) || op.ends_with("PartitionedCall"))
    return Kind::Calls;
  return op.starts_with("Assign") || op.starts_with("Resource") ? Kind::Writes : Kind::Unknown;
}

// An op that takes no reference gets the value.
Kind useOfReference(const Node& reader, int input) {
  if (!reader.op->registered) return Kind::Unknown;
  const std::vector<Argument>& declared = reader.op->signature.inputs;
  if (std::ranges::none_of(declared, &Argument::isReference) || reader.is("IsVariableInitialized"))
    return Kind::Reads;
  const std::vector<int> arguments = reader.argumentIndices(declared);
  if (input >= std::ssize(arguments)) return Kind::Unknown;
  if (!declared[arguments[input]].isReference) return Kind::Reads;
  if (reader.is("RefIdentity") || reader.is("RefSwitch") || reader.is("RefEnter"))
    return Kind::Relays;
  return reader.op->name.starts_with("Ref") ? Kind::Unknown : Kind::Writes;
}

}  // namespace

bool holdsState(const Node& node) {
  const Category category = node.op->category;
  if (!node.isInFile() || category == Category::Input || category == Category::Control)
    return false;
  return isVariable(node) ||
         (!isPure(node) && (node.inputs.empty() || node.output().dtype == DType::Resource) &&
          node.findAttribute("shared_name"));
}

std::string storageOf(const Node& node) {
  const std::string& shared = node.text("shared_name");
  return node.text("container") + "/" + (shared.empty() ? node.name : shared);
}

std::optional<Port> VariableUse::passedOn() const {
  if (kind != Kind::Relays && !(kind == Kind::Calls && isWhileLoop(*reader))) return std::nullopt;
  return Port{reader->id, input};
}

std::vector<VariableUse> usesOfVariable(const Graph& graph, Port variable, const NodeSet* among) {
  const bool isReference =
      isVariable(graph[variable.node]) && !graph[variable.node].is("VarHandleOp");
  std::vector<VariableUse> uses;
  const auto follow = [&](Port port) {
    const bool bothOutputs = graph[port.node].op->name.ends_with("Switch");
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
  std::set<int> seen;
  std::vector<int> open;
  const auto follow = [&](const Node& node) {
    for (const Call& call : calls_.callsOf(node))
      if (seen.insert(call.function).second) open.push_back(call.function);
  };
  for (const NodeId id : nodes) follow(model_.graph()[id]);
  Storages storages;
  while (!open.empty()) {
    const Graph& body = model_.graph(open.back());
    open.pop_back();
    for (const Node* node : body.nodes()) {
      follow(*node);
      if (holdsState(*node)) storages.insert(storageOf(*node));
    }
  }
  return storages;
}

bool StateAnalysis::mayWrite(const VariableUse& use) const {
  if (use.kind != Kind::Calls) return use.kind == Kind::Writes || use.kind == Kind::Unknown;
  const std::vector<Call> calls = calls_.callsOf(*use.reader);
  const bool loops = isWhileLoop(*use.reader);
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
  // While it is being worked out, a recursion finds the worst.
  const auto [known, isNew] = fates_.try_emplace({function, argument}, ArgumentFate{true});
  const Function& callee = model_.functions[function];
  if (!isNew || argument < 0 || argument >= std::ssize(callee.arguments) || depth_ == kDeepest)
    return known->second;
  ArgumentFate fate;
  ++depth_;
  for (const VariableUse& use : usesOfVariable(callee.graph, {callee.arguments[argument], 0})) {
    fate.written = fate.written || mayWrite(use);
    if (use.kind == Kind::Returns)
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

std::vector<NodeId> initializersOf(const Model& model) {
  std::vector<NodeId> left = model.loading.initializers;
  std::erase_if(left, [&](NodeId id) { return !model.graph().find(id); });
  return left;
}

NodeSet restoringNodes(const Model& model) {
  return model.loading.restore ? upstreamOf(model.graph(), {*model.loading.restore}) : NodeSet();
}

bool savesOrInitializes(const Graph& graph, const Node& node) {
  const auto handlesState = [](const Node& other) {
    static constexpr std::string_view kOps[] = {"Assign",
                                                "AssignVariableOp",
                                                "IsVariableInitialized",
                                                "MergeV2Checkpoints",
                                                "Save",
                                                "SaveSlices",
                                                "SaveV2",
                                                "VarIsInitializedOp",
                                                "InitializeTableV2",
                                                "LookupTableImportV2"};
    return std::ranges::count(kOps, other.op->name) > 0;
  };
  const auto groupsState = [&](const Node& other, auto isState) {
    return (other.is("NoOp") || (other.is("Identity") && !other.controls.empty())) &&
           std::ranges::all_of(other.controls, [&](NodeId id) { return isState(graph[id]); });
  };
  // A sharded saver groups its groups.
  return handlesState(node) || groupsState(node, [&](const Node& inner) {
           return handlesState(inner) || groupsState(inner, handlesState) ||
                  inner.output().dtype == DType::String;
         });
}

}  // namespace grapnel
