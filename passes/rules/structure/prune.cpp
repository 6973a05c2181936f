#include "passes/rules/structure/prune.h"

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/state.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/model.h"
#include "core/graph/order.h"
#include "passes/driver/draft.h"

namespace grapnel::prune {

namespace {

// Keeping a node may use a variable or a table, a "storage". Each saver and initializer that sets
// that storage is then a duty, and is kept too, which may use further storages, until none is left:
//
//   y = lookup(table, x)   keeps   init_table   keeps   the constant with its keys,
//
// but not the initializer of an optimizer's momentum, which y does not use.

// Nodes that stay or go together, and the groups through which they are run.
struct Duty {
  std::vector<NodeId> roots;
  std::vector<NodeId> groups;
};

class Essentials {
 public:
  explicit Essentials(const Model& model) : model_(model), graph_(model.graph()), state_(model) {}

  NodeSet find(const std::vector<Port>& outputs) {
    keep(nodesOf(outputs));
    for (const ModelSignature& signature : model_.signatures)
      if (std::ranges::all_of(signature.outputs,
                              [&](const auto& output) { return kept_.contains(output.port.node); }))
        for (const auto& input : signature.inputs) keep({input.port.node});

    if (const Loading& loading = model_.loading; loading.restore) {
      Duty saver{loading.saving};
      saver.roots.push_back(*loading.restore);
      offer(saver, state_.storagesOf(restoringNodes(model_)));
    }
    for (const NodeId id : initializersOf(model_)) offerMembers(id);
    fulfilDuties();
    offerWhatUsersRun();
    fulfilDuties();
    kept_.insert(groups_.begin(), groups_.end());
    return std::move(kept_);
  }

 private:
  void keep(std::vector<NodeId> roots) {
    const NodeSet added = upstreamOf(graph_, std::move(roots), kept_);
    kept_.insert(added.begin(), added.end());
    for (const std::string& storage : state_.storagesOf(added))
      if (used_.insert(storage).second) unserved_.push_back(storage);
  }

  void offer(const Duty& duty, const Storages& storages) {
    for (const std::string& storage : storages) {
      duties_[storage].push_back(all_.size());
      if (used_.contains(storage)) unserved_.push_back(storage);
    }
    all_.push_back(duty);
  }

  void offerMembers(NodeId initializer, const Storages* only = nullptr) {
    constexpr std::size_t kDeepest = 8;
    for (std::vector<Duty> open{{{initializer}}}; !open.empty();) {
      Duty duty = std::move(open.back());
      open.pop_back();
      const Node& node = graph_[duty.roots[0]];
      if (node.is(Kind::Group) && duty.groups.size() < kDeepest) {
        duty.groups.push_back(node.id);
        if (opened_.insert(node.id).second)
          for (const NodeId member : node.controls) open.push_back({{member}, duty.groups});
        continue;
      }
      Storages storages = storagesSetBy(node);
      if (only)
        std::erase_if(storages,
                      [&](const std::string& storage) { return !only->contains(storage); });
      offer(duty, storages);
    }
  }

  // An op such as an assignment or a table's import sets its first input, and only reads the rest.
  Storages storagesSetBy(const Node& node) const {
    const Node& target = graph_.producer(node, 0);
    if (holdsState(target) && node.op->registered && state_.calls().callsOf(node).empty())
      return {storageOf(target)};
    return state_.storagesOf(upstreamOf(graph_, {node.id}));
  }

  // A variable that no loader sets gets its value from an op that the user's program names.
  void offerWhatUsersRun() {
    Storages orphans;
    for (const NodeId id : kept_)
      if (const Node& node = graph_[id]; isVariable(node) && !duties_.contains(storageOf(node)))
        orphans.insert(storageOf(node));
    if (orphans.empty()) return;
    for (const Node* node : graph_.nodes())
      if (graph_.uses(node->id).empty() && node->is(Kind::Group) &&
          savesOrInitializes(graph_, *node))
        offerMembers(node->id, &orphans);
  }

  void fulfilDuties() {
    while (!unserved_.empty()) {
      const auto duties = duties_.find(unserved_.back());
      unserved_.pop_back();
      if (duties == duties_.end()) continue;
      for (const std::size_t index : std::exchange(duties->second, {})) {
        const Duty duty = std::exchange(all_[index], {});
        groups_.insert(duty.groups.begin(), duty.groups.end());
        keep(duty.roots);
      }
    }
  }

  const Model& model_;
  const Graph& graph_;
  StateAnalysis state_;
  NodeSet kept_;
  NodeSet groups_;
  NodeSet opened_;
  Storages used_;
  std::vector<std::string> unserved_;
  std::vector<Duty> all_;
  std::map<std::string, std::vector<std::size_t>> duties_;
};

// The nodes of the main graph that must stay for these outputs to be served: what they need, and
// the saver and the initializers as far as they set state that those use. An initializer that only
// groups others may be among them without all of its members.
NodeSet essentialsFor(const Model& model, const std::vector<Port>& outputs) {
  if (!outputs.empty()) return Essentials(model).find(outputs);
  const std::vector<NodeId> all = model.graph().ids();
  return {all.begin(), all.end()};
}

struct DeadBranch {
  Port untaken;
  NodeSet nodes;
};

Match<DeadBranch> matchBranch(const Context& context, const Node& node) {
  const std::optional<Port> untaken = untakenOutput(context.graph, node);
  if (!untaken) return NotACandidate{};
  if (auto obstacle = context.isKept(node)) return *obstacle;
  DeadBranch branch{*untaken, deadAfter(context.graph, {*untaken})};
  for (const Port output : context.outputs())
    if (branch.nodes.contains(output.node))
      return decline("The kept output {} lies on the branch that {} never takes",
                     context.graph[output.node], node);
  return branch;
}

// Only a Merge, or a node that ignores deadness, outlives one of its inputs.
void dropDeadInputs(Draft& draft, NodeId id, const DeadBranch& branch) {
  Node node = draft.graph()[id];
  std::erase_if(node.controls, [&](NodeId control) { return branch.nodes.contains(control); });
  const auto isDead = [&](Port input) {
    return input == branch.untaken || branch.nodes.contains(input.node);
  };
  const auto live = std::ranges::find_if_not(node.inputs, isDead) - node.inputs.begin();
  const bool lost = std::erase_if(node.inputs, isDead) > 0;
  if (lost) {
    for (const Argument& argument : node.op->signature.inputs)
      node.attributes.erase(argument.lengthAttribute);
    node.reader().complete(draft.graph(), node);
  }
  draft.put(node);
  if (!lost || node.inputCount() != 1) return;
  draft.redirect(
      {id, 1}, draft.constant("index", Constant::ofInts({live}, Shape::scalar()), node.inputs[0]));
  draft.become(id, {draft.dialect.identity(node.inputs[0], node.reader().declaredDataType(node))});
}

void removeBranch(Context& context, const Node& node) {
  Match<DeadBranch> match = matchBranch(context, node);
  if (!context.accept(kBranch, node, match)) return;
  Draft draft(context, node);
  std::set<NodeId> survivors;
  for (const Use& use : draft.usesOf(match->untaken)) survivors.insert(use.consumer);
  for (const NodeId id : match->nodes)
    for (const Use& use : context.graph.uses(id)) survivors.insert(use.consumer);
  for (const NodeId id : survivors)
    if (!match->nodes.contains(id)) dropDeadInputs(draft, id, *match);
  for (const NodeId id : match->nodes) draft.remove(id);
  const bool flag = match->untaken.index == 0;
  const bool isReference = node.has(Trait::Reference);
  draft.redirect({node.id, flag ? 1 : 0}, isReference ? node.inputs[0] : Port{node.id, 0});
  draft.become(node.id,
               {draft.dialect.identity(node.inputs[0], node.reader().declaredDataType(node))});
  draft.commit(kBranch, fmt::format("The predicate of {} is always {}, so it always passes its "
                                    "input on, and {} behind its other output can never run.",
                                    node, flag, counted(match->nodes.size(), "node")));
}

void trimInitializers(Context& context, const NodeSet& kept) {
  context.visit(kUnused, context.graph.ids(), [&](const Node& node) {
    const auto isUnneeded = [&](NodeId id) { return !kept.contains(id); };
    if (isUnneeded(node.id) || std::ranges::none_of(node.controls, isUnneeded) ||
        !context.permits(kUnused, node))
      return;
    Draft draft(context, node);
    const std::size_t count = std::erase_if(draft.edit(node.id).controls, isUnneeded);
    draft.commit(kUnused,
                 fmt::format("{} need not run {} whose work no kept output uses.", node,
                             counted(count, "initializer")),
                 Unread::Stays);
  });
}

NodeSet essentials(const Context& context) {
  if (context.function == 0) return essentialsFor(context.model, context.outputs());
  const Function& function = context.model.functions[context.function];
  NodeSet needed = upstreamOf(context.graph, function.results);
  needed.insert(function.arguments.begin(), function.arguments.end());
  return needed;
}

// A step takes one node that nothing reads, with all that only it needed.
void removeUnused(Context& context) {
  const NodeSet kept = essentials(context);
  trimInitializers(context, kept);
  std::vector<NodeId> unused = topologicalIds(context.graph);
  std::erase_if(unused, [&](NodeId id) { return kept.contains(id); });
  std::ranges::reverse(unused);
  context.visit(kUnused, unused, [&](const Node& node) {
    if ((!context.graph.uses(node.id).empty() && !closesLoop(node)) ||
        !context.permits(kUnused, node))
      return;
    // A loop goes as a whole.
    NodeSet going = downstreamOf(context.graph, {{node.id, kWholeNode}},
                                 [](const Use&, const NodeSet&) { return true; });
    going.insert(node.id);
    std::unordered_map<NodeId, std::size_t> lostUses;
    std::vector<NodeId> all(going.begin(), going.end());
    const auto release = [&](NodeId id) {
      if (++lostUses[id] == context.graph.uses(id).size() && !kept.contains(id) &&
          !context.isSwitchedOff(kUnused, context.graph[id]) && going.insert(id).second)
        all.push_back(id);
    };
    Draft draft(context, node);
    for (std::size_t next = 0; next < all.size();) {
      const Node& gone = context.graph[all[next++]];
      draft.remove(gone.id);
      std::ranges::for_each(sourcesOf(gone), release);
    }
    draft.commit(kUnused,
                 fmt::format("No kept output needs {}{}.", node,
                             all.size() > 1 ? fmt::format(", nor the {} that only it needed",
                                                          counted(all.size() - 1, "node"))
                                            : ""),
                 Unread::Stays);
  });
}

void removeIdleControls(Context& context) {
  std::vector<NodeId> waiting =
      context.graph.idsWhere([](const Node& node) { return !node.controls.empty(); });
  if (waiting.empty()) return;
  const NodeSet unconditional = unconditionalNodes(context.graph);
  std::ranges::reverse(waiting);
  context.visit(kControl, waiting, [&](const Node& node) {
    Node freed = node;
    const std::size_t count =
        std::erase_if(freed.controls, [&](NodeId id) { return unconditional.contains(id); });
    // A kept NoOp is there to run others.
    if (count == 0 || (node.is(Kind::Group) && context.keeps(node)) ||
        !context.permits(kControl, node))
      return;
    Draft draft(context, node);
    draft.put(std::move(freed));
    draft.commit(kControl,
                 fmt::format("{} waited for {} with no effect on anything, so it need not.", node,
                             counted(count, "node")));
  });
}

bool isIdleIdentity(const Context& context, const Node& node) {
  const Uses& uses = context.graph.uses(node.id);
  if ((!node.is(Kind::Identity) && !node.is(Kind::Identities)) || !node.controls.empty() ||
      context.keeps(node) || uses.empty() || context.isMalformed(node) ||
      std::ranges::any_of(
          uses, [&](const Use& use) { return use.isControl() || use.output >= node.inputCount(); }))
    return false;
  // An Identity is not idle if it takes a variable's snapshot, moves a tensor to another device, or
  // ends a loop's round.
  return std::ranges::none_of(node.inputs, [&](Port input) {
    const Node& source = context.graph[input.node];
    return (!isPure(source) && source.output(input.index).dtype != DType::Resource &&
            !source.labels &&
            (isVariable(source) || source.op->category == Category::Training ||
             source.op->category == Category::Control)) ||
           (!node.device.empty() && node.device != source.device);
  });
}

// A step copies each node that it changes, so a reader of many identities loses them all in one.
std::set<NodeId> withSiblings(const Context& context, const Node& node) {
  constexpr int kWide = 32;
  std::set<NodeId> group{node.id};
  NodeSet sources;
  const auto addSources = [&](const Node& member) {
    for (const Port input : member.inputs) sources.insert(input.node);
  };
  addSources(node);
  NodeSet readers;
  for (const Use& use : context.graph.uses(node.id)) {
    const Node& reader = context.graph[use.consumer];
    if (reader.inputCount() < kWide || !readers.insert(reader.id).second) continue;
    for (const Port input : reader.inputs) {
      const Node& sibling = context.graph[input.node];
      if (group.contains(sibling.id) || sources.contains(sibling.id) ||
          !isIdleIdentity(context, sibling) || context.isSwitchedOff(kIdentity, sibling) ||
          std::ranges::any_of(sibling.inputs, [&](Port from) { return group.contains(from.node); }))
        continue;
      group.insert(sibling.id);
      addSources(sibling);
    }
  }
  return group;
}

void removeIdentity(Context& context, const Node& node) {
  if (!isIdleIdentity(context, node) || !context.permits(kIdentity, node)) return;
  const std::set<NodeId> group = withSiblings(context, node);
  Draft draft(context, node);
  for (const NodeId id : group) {
    const Node& identity = context.graph[id];
    // `redirect` would look at a wide reader again for each of the group.
    for (const Use& use : context.graph.uses(id))
      if (!use.isControl() && use.output < identity.inputCount())
        draft.connect(use.consumer, use.input, identity.inputs[use.output]);
    draft.remove(id, identity.inputs[0].node);
  }
  draft.commit(kIdentity,
               fmt::format("{} only passes {} on{}.", node, context.graph.producer(node, 0),
                           group.size() > 1 ? fmt::format(", and so do {} beside it",
                                                          counted(group.size() - 1, "node"))
                                            : ""),
               Unread::Stays);
}

}  // namespace

void run(Context& context) {
  const std::vector<NodeId> order = topologicalIds(context.graph);
  context.visit(kBranch, order, [&](const Node& node) { removeBranch(context, node); });
  removeUnused(context);
  removeIdleControls(context);
  context.visit(kIdentity, order, [&](const Node& node) { removeIdentity(context, node); });
}

}  // namespace grapnel::prune
