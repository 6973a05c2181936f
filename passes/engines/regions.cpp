// Splits the difference between two snapshots of an engine's optimizer into steps. Nodes pair up by
// the names of their tensors, and changed nodes that read each other form a region:
//
//   before:  x → Conv → Relu (a) → Add → Identity → Mul (b)
//   after:   x → FusedConv (a) ──→ Add ───────────→ Mul (b)
//
// That gives two regions: Conv with the maker of a, and Identity with the maker of b.
#include "passes/engines/regions.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <set>

#include "core/analysis/differences.h"
#include "core/analysis/liveness.h"
#include "core/graph/order.h"

namespace grapnel::replay {
namespace {

bool mayBeAlike(const Node& a, const Node& b) {
  return std::ranges::equal(a.outputs.all(), b.outputs.all(), [](const auto& x, const auto& y) {
    return compatible(x.shape, y.shape) &&
           (x.dtype == y.dtype || x.dtype == DType::Unknown || y.dtype == DType::Unknown);
  });
}

// What is left says what the node computes.
Node withoutEdgesAndHints(const Node& node) {
  Node bare{.op = node.op, .device = node.device, .attributes = node.attributes};
  for (const Attribute& attribute : node.attributes.items())
    if (attribute.name == "_output_shapes" || attribute.name == "_class" ||
        attribute.name.starts_with("_grappler"))
      bare.attributes.erase(attribute.name);
  return bare;
}

// The members, and where each node is among them.
struct Index {
  explicit Index(std::vector<ChangedNode> all) : members(std::move(all)) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].before) inBefore[members[i].before->id] = i;
      if (members[i].after) inAfter[members[i].after->id] = i;
    }
  }

  // A node that takes over the work of removed ones before it still gives the same tensor, so a
  // region can end there. Any other may now give something else, and its readers change with it.
  bool keepsMeaning(const ChangedNode& member) const {
    return member.before && member.after && !member.before->outputs.empty() &&
           !member.after->outputs.empty() &&
           compatible(member.before->output().shape, member.after->output().shape) &&
           std::ranges::any_of(member.before->inputs, [&](Port input) {
             const auto source = inBefore.find(input.node);
             return source != inBefore.end() && !members[source->second].after;
           });
  }

  std::vector<ChangedNode> members;
  std::unordered_map<NodeId, std::size_t> inBefore;
  std::unordered_map<NodeId, std::size_t> inAfter;
};

bool isOnlyWeights(const Region& region) {
  return std::ranges::all_of(region, [](const ChangedNode& member) {
    return (!member.before || member.before->constant()) &&
           (!member.after || member.after->constant());
  });
}

}  // namespace

std::string keyOf(const Graph& graph, const Node& node) {
  const std::string name = graph.nameOf({node.id, 0});
  if (node.is(Kind::Result)) return "result " + name;
  if (node.is(Kind::Argument)) return "argument " + name;
  // In a file that names its tensors, the one behind an output has the name of that output.
  for (const Use& use : graph.uses(node.id))
    if (const Node& reader = graph[use.consumer];
        use.output == 0 && node.isOperation() && reader.is(Kind::Result) && reader.label(0))
      return "tensor " + reader.label(0)->name;
  return "tensor " + name;
}

Comparison::Comparison(const Graph& before, const Graph& after) : before_(before), after_(after) {
  std::unordered_multimap<std::string, NodeId> unpaired;
  for (const Node* node : before.nodes()) {
    unpaired.emplace(keyOf(before, *node), node->id);
    if (node->isFeedPoint()) feedPoints_[node->inputs[0]] = {node->id, 0};
  }
  for (const Node* node : after.nodes()) {
    const auto [first, last] = unpaired.equal_range(keyOf(after, *node));
    if (first == last) continue;
    const auto oldest = std::ranges::min_element(first, last, {}, [](auto& e) { return e.second; });
    ids_[node->id] = oldest->second;
    unpaired.erase(oldest);
  }
}

std::optional<Port> Comparison::translate(Port port) const {
  const auto id = ids_.find(port.node);
  if (id == ids_.end()) return std::nullopt;
  port.node = id->second;
  return feedPoints_.contains(port) ? feedPoints_.at(port) : port;
}

Node Comparison::translate(const Node& node) const {
  Node copy = node;
  copy.id = ids_.at(node.id);
  for (Port& input : copy.inputs) input = translate(input).value_or(input);
  for (NodeId& control : copy.controls) control = ids_.at(control);
  // The model knows more than a file of the engine's: its checkpoint, and what has been inferred.
  if (const NodePtr& old = before_.find(copy.id)) {
    if (old->op == node.op) copy.stored = old->stored;
    if (mayBeAlike(*old, node)) copy.outputs = old->outputs;
  }
  return copy;
}

bool Comparison::isRedefined(const Node& old, const Node& node) const {
  std::set<NodeId> controls;
  for (const NodeId id : node.controls) {
    if (!ids_.contains(id)) return true;
    controls.insert(ids_.at(id));
  }
  return controls != std::set(old.controls.begin(), old.controls.end()) ||
         !std::ranges::equal(old.inputs, node.inputs,
                             [&](Port a, Port b) { return a == translate(b); }) ||
         (old.labels && node.labels && old.labels->size() != node.labels->size()) ||
         (!old.is(Kind::Input) &&
          !differences(before_, withoutEdgesAndHints(old), after_, withoutEdgesAndHints(node))
               .empty());
}

std::vector<ChangedNode> Comparison::members() const {
  std::vector<ChangedNode> members;
  std::set<NodeId> paired;
  for (const Node* node : topologicalOrder(after_)) {
    const auto id = ids_.find(node->id);
    const Node* old = id == ids_.end() ? nullptr : &before_[id->second];
    if (old) paired.insert(old->id);
    const bool redefined = !old || isRedefined(*old, *node);
    if (redefined || (node->isOperation() && !mayBeAlike(*old, *node)))
      members.push_back({old, node, redefined});
  }
  for (const Node* node : before_.nodes())
    if (!paired.contains(node->id) && !node->isFeedPoint()) members.push_back({node, nullptr});
  return members;
}

std::vector<Region> Comparison::regions() const {
  const Index index(members());
  const std::size_t count = index.members.size();
  const std::vector<bool> isBorder = transformed(
      index.members, [&](const ChangedNode& member) { return index.keepsMeaning(member); });
  boost::disjoint_sets_with_storage<> sets(count);
  const auto joinSources = [&](std::size_t member, const Node* node, const auto& places) {
    for (const NodeId id : node ? sourcesOf(*node) : std::vector<NodeId>())
      if (const auto source = places.find(id); source != places.end() && !isBorder[source->second])
        sets.union_set(member, source->second);
  };
  for (std::size_t i = 0; i < count; ++i) {
    joinSources(i, index.members[i].before, index.inBefore);
    joinSources(i, index.members[i].after, index.inAfter);
  }

  std::vector<Region> connected;
  std::unordered_map<std::size_t, std::size_t> places;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [place, isNew] = places.try_emplace(sets.find_set(i), connected.size());
    if (isNew) connected.emplace_back();
    connected[place->second].push_back(index.members[i]);
  }
  // Weights that are only stored in another way are not worth a step each.
  std::vector<Region> regions(1);
  for (Region& region : connected) {
    if (isOnlyWeights(region)) {
      regions[0].insert(regions[0].end(), region.begin(), region.end());
    } else {
      regions.push_back(std::move(region));
    }
  }
  std::erase_if(regions, [](const Region& region) {
    return std::ranges::none_of(region, &ChangedNode::redefined);
  });
  return regions;
}

}  // namespace grapnel::replay
