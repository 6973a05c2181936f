#include "passes/rules/structure/prune.h"

#include <algorithm>

#include "core/analysis/liveness.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "passes/driver/draft.h"
#include "passes/rules/structure/essentials.h"

namespace grapnel::prune {

namespace {

struct DeadBranch {
  Port untaken;
  NodeSet nodes;
};

Match<DeadBranch> matchBranch(const Context& at, const Node& node) {
  const std::optional<Port> untaken = untakenOutput(at.graph, node);
  if (!untaken) return NotACandidate{};
  if (auto obstacle = at.isKept(node)) return *obstacle;
  DeadBranch branch{*untaken, deadAfter(at.graph, {*untaken})};
  for (const Port output : at.outputs())
    if (branch.nodes.contains(output.node))
      return decline("The kept output {} lies on the branch that {} never takes",
                     at.graph[output.node], node);
  return branch;
}

// Only a Merge, or a node that ignores deadness, outlives one of its inputs.
void dropDeadInputs(Draft& draft, NodeId id, const DeadBranch& branch) {
  Node node = draft.graph[id];
  std::erase_if(node.controls, [&](NodeId control) { return branch.nodes.contains(control); });
  const auto isDead = [&](Port input) {
    return input == branch.untaken || branch.nodes.contains(input.node);
  };
  const auto live = std::ranges::find_if_not(node.inputs, isDead) - node.inputs.begin();
  const bool lost = std::erase_if(node.inputs, isDead) > 0;
  if (lost) node.attributes.set("N", std::int64_t{node.inputCount()});
  draft.put(node);
  if (!lost || node.inputCount() != 1) return;
  draft.redirect(
      {id, 1}, draft.constant("index", Constant::ofInts({live}, Shape::scalar()), node.inputs[0]));
  draft.become(id, "Identity", node.inputs, {{"T", node.dtype()}});
}

void removeBranch(Context& at, const Node& node) {
  Match<DeadBranch> match = matchBranch(at, node);
  if (!at.accept(kBranch, node, match)) return;
  Draft draft(at, node);
  std::set<NodeId> survivors;
  for (const Use& use : draft.usesOf(match->untaken)) survivors.insert(use.consumer);
  for (const NodeId id : match->nodes)
    for (const Use& use : at.graph.uses(id)) survivors.insert(use.consumer);
  for (const NodeId id : survivors)
    if (!match->nodes.contains(id)) dropDeadInputs(draft, id, *match);
  for (const NodeId id : match->nodes) draft.remove(id);
  const bool flag = match->untaken.index == 0;
  const bool isReference = node.is("RefSwitch");
  draft.redirect({node.id, flag ? 1 : 0}, isReference ? node.inputs[0] : Port{node.id, 0});
  draft.become(node.id, "Identity", {node.inputs[0]}, {{"T", node.dtype()}});
  draft.commit(kBranch, fmt::format("The predicate of {} is always {}, so it always passes its "
                                    "input on, and {} behind its other output can never run.",
                                    node, flag, counted(match->nodes.size(), "node")));
}

void trimInitializers(Context& at, const NodeSet& kept) {
  at.visit(kUnused, at.graph.ids(), [&](const Node& node) {
    const auto isUnneeded = [&](NodeId id) { return !kept.contains(id); };
    if (isUnneeded(node.id) || std::ranges::none_of(node.controls, isUnneeded) ||
        !at.permits(kUnused, node))
      return;
    const std::size_t count = std::erase_if(at.rewriter().edit(node.id).controls, isUnneeded);
    at.commit(kUnused, node,
              fmt::format("{} need not run {} whose work no kept output uses.", node,
                          counted(count, "initializer")));
  });
}

// A step takes one node that nothing reads, with all that only it needed.
void removeUnused(Context& at) {
  const NodeSet kept = essentialsFor(at.model, at.outputs());
  trimInitializers(at, kept);
  std::vector<NodeId> unused = topologicalIds(at.graph);
  std::erase_if(unused, [&](NodeId id) { return kept.contains(id); });
  std::ranges::reverse(unused);
  at.visit(kUnused, unused, [&](const Node& node) {
    if ((!at.graph.uses(node.id).empty() && !closesLoop(node)) || !at.permits(kUnused, node))
      return;
    NodeSet going{node.id};
    // A loop goes as a whole.
    for (std::vector<NodeId> open{node.id}; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      for (const Use& use : at.graph.uses(id))
        if (going.insert(use.consumer).second) open.push_back(use.consumer);
    }
    std::unordered_map<NodeId, std::size_t> lostUses;
    std::vector<NodeId> all(going.begin(), going.end());
    const auto release = [&](NodeId id) {
      if (++lostUses[id] == at.graph.uses(id).size() && !kept.contains(id) &&
          !at.isSwitchedOff(kUnused, at.graph[id]) && going.insert(id).second)
        all.push_back(id);
    };
    for (std::size_t next = 0; next < all.size();) {
      const Node& gone = at.graph[all[next++]];
      at.rewriter().remove(gone.id);
      for (const Port input : gone.inputs) release(input.node);
      std::ranges::for_each(gone.controls, release);
    }
    at.commit(kUnused, node,
              fmt::format("No kept output needs {}{}.", node,
                          all.size() > 1 ? fmt::format(", nor the {} that only it needed",
                                                       counted(all.size() - 1, "node"))
                                         : ""));
  });
}

void removeIdleControls(Context& at) {
  std::vector<NodeId> waiting = at.graph.ids();
  std::erase_if(waiting, [&](NodeId id) { return at.graph[id].controls.empty(); });
  if (waiting.empty()) return;
  const NodeSet unconditional = unconditionalNodes(at.graph);
  std::ranges::reverse(waiting);
  at.visit(kControl, waiting, [&](const Node& node) {
    Node freed = node;
    const std::size_t count =
        std::erase_if(freed.controls, [&](NodeId id) { return unconditional.contains(id); });
    // A kept NoOp is there to run others.
    if (count == 0 || (node.is("NoOp") && at.keeps(node)) || !at.permits(kControl, node)) return;
    Draft draft(at, node);
    draft.put(std::move(freed));
    draft.commit(kControl,
                 fmt::format("{} waited for {} with no effect on anything, so it need not.", node,
                             counted(count, "node")));
  });
}

bool isIdleIdentity(const Context& at, const Node& node) {
  const Uses& uses = at.graph.uses(node.id);
  if ((!node.is("Identity") && !node.is("IdentityN")) || !node.controls.empty() || at.keeps(node) ||
      uses.empty() || at.isMalformed(node) || std::ranges::any_of(uses, [&](const Use& use) {
        return use.isControl() || use.output >= node.inputCount();
      }))
    return false;
  // It takes a variable's snapshot, moves a tensor to its device, or ends a loop's round.
  return std::ranges::none_of(node.inputs, [&](Port input) {
    const Node& source = at.graph[input.node];
    return (!isPure(source) && source.output(input.index).dtype != DType::Resource &&
            (isVariable(source) || source.op->category == Category::Training ||
             source.op->category == Category::Control)) ||
           (!node.device.empty() && node.device != source.device);
  });
}

// A step copies each node that it changes, so a reader of many identities loses them all in one.
std::set<NodeId> withSiblings(const Context& at, const Node& node) {
  constexpr int kWide = 32;
  std::set<NodeId> group{node.id};
  NodeSet sources;
  const auto addSources = [&](const Node& member) {
    for (const Port input : member.inputs) sources.insert(input.node);
  };
  addSources(node);
  NodeSet readers;
  for (const Use& use : at.graph.uses(node.id)) {
    const Node& reader = at.graph[use.consumer];
    if (reader.inputCount() < kWide || !readers.insert(reader.id).second) continue;
    for (const Port input : reader.inputs) {
      const Node& sibling = at.graph[input.node];
      if (group.contains(sibling.id) || sources.contains(sibling.id) ||
          !isIdleIdentity(at, sibling) || at.isSwitchedOff(kIdentity, sibling) ||
          std::ranges::any_of(sibling.inputs, [&](Port from) { return group.contains(from.node); }))
        continue;
      group.insert(sibling.id);
      addSources(sibling);
    }
  }
  return group;
}

void removeIdentity(Context& at, const Node& node) {
  if (!isIdleIdentity(at, node) || !at.permits(kIdentity, node)) return;
  const std::set<NodeId> group = withSiblings(at, node);
  for (const NodeId id : group) {
    const Node& identity = at.graph[id];
    for (int i = 0; i < identity.inputCount(); ++i)
      at.rewriter().redirect({id, i}, identity.inputs[i]);
    at.rewriter().remove(id, identity.inputs[0].node);
  }
  at.commit(kIdentity, node,
            fmt::format("{} only passes {} on{}.", node, at.graph.producer(node, 0),
                        group.size() > 1 ? fmt::format(", and so do {} beside it",
                                                       counted(group.size() - 1, "node"))
                                         : ""));
}

}  // namespace

void run(Context& at) {
  const std::vector<NodeId> order = topologicalIds(at.graph);
  at.visit(kBranch, order, [&](const Node& node) { removeBranch(at, node); });
  removeUnused(at);
  removeIdleControls(at);
  at.visit(kIdentity, order, [&](const Node& node) { removeIdentity(at, node); });
}

}  // namespace grapnel::prune
