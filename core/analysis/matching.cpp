// Pairs the nodes of two graphs in three steps:
//
//   a:  x → conv → relu            1. By name: x and conv.
//   b:  x → conv → Relu_7          2. By a hash of the op and all that lies upstream: the relus.
//
// 3. The inputs of two paired nodes pair up where their ops agree, as weights with new names do.
#include "core/analysis/matching.h"

#include <boost/container_hash/hash.hpp>

#include <ranges>
#include <unordered_set>

#include "core/graph/order.h"

namespace grapnel {

namespace {

using Pairs = std::unordered_map<NodeId, NodeId>;
using Hashes = std::unordered_map<NodeId, std::size_t>;

// The hash of a node covers all that lies upstream, back to the nodes that have a hash already.
void hashUpstream(const std::vector<const Node*>& order, Hashes& hashes) {
  for (const Node* node : order) {
    if (hashes.contains(node->id)) continue;
    std::size_t hash = boost::hash_value(node->op->name);
    if (node->inputs.empty()) boost::hash_combine(hash, withMinusOne(node->output().shape));
    for (const Port input : node->inputs) {
      if (const auto known = hashes.find(input.node); known != hashes.end())
        boost::hash_combine(hash, known->second);
      boost::hash_combine(hash, input.index);
    }
    hashes[node->id] = hash;
  }
}

class Matcher {
 public:
  Matcher(const Graph& a, const Graph& b) : a_(a), b_(b) {}

  Pairs run() {
    // Not a NameIndex, which would prefer a tensor of that name.
    std::unordered_map<std::string_view, NodeId> names;
    for (const Node* node : a_.nodes()) names.try_emplace(node->name, node->id);
    Hashes hashesA;
    Hashes hashesB;
    for (const Node* node : b_.nodes())
      if (const auto same = names.find(node->name);
          same != names.end() && pair(same->second, node->id))
        hashesA[same->second] = hashesB[node->id] = same->second;

    const std::vector<const Node*> orderA = topologicalOrder(a_);
    const std::vector<const Node*> orderB = topologicalOrder(b_);
    hashUpstream(orderA, hashesA);
    hashUpstream(orderB, hashesB);
    std::unordered_map<std::size_t, std::vector<NodeId>> alike;
    for (const Node* node : orderA)
      if (!taken_.contains(node->id)) alike[hashesA[node->id]].push_back(node->id);

    // From the outputs up, so that a weight is known by its reader and not only by its shape.
    for (const Node* node : orderB | std::views::reverse) {
      if (!pairs_.contains(node->id) && (!node->inputs.empty() || b_.uses(node->id).empty()))
        pairWithAny(alike[hashesB[node->id]], node->id);
      if (pairs_.contains(node->id)) pairInputs(a_[pairs_[node->id]], *node);
    }
    return std::move(pairs_);
  }

 private:
  bool pair(NodeId inA, NodeId inB) {
    if (pairs_.contains(inB) || !taken_.insert(inA).second) return false;
    pairs_[inB] = inA;
    return true;
  }

  void pairWithAny(std::vector<NodeId>& candidates, NodeId inB) {
    while (!candidates.empty() && !pair(candidates.back(), inB)) candidates.pop_back();
  }

  void pairInputs(const Node& inA, const Node& inB) {
    for (int i = 0; i < std::min(inA.inputCount(), inB.inputCount()); ++i)
      if (a_.producer(inA, i).op == b_.producer(inB, i).op)
        pair(inA.inputs[i].node, inB.inputs[i].node);
  }

  const Graph& a_;
  const Graph& b_;
  Pairs pairs_;
  std::unordered_set<NodeId> taken_;
};

}  // namespace

Pairs matchNodes(const Graph& a, const Graph& b) { return Matcher(a, b).run(); }

}  // namespace grapnel
