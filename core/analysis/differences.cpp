#include "core/analysis/differences.h"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <unordered_set>

#include "core/graph/constant.h"
#include "core/graph/order.h"

namespace grapnel {
namespace {

// In pieces, and only as far as either stores values: the rest repeats the last.
double largestChange(const Constant& before, const Constant& after) {
  constexpr std::int64_t kPiece = 1 << 16;
  const auto stored = std::max<std::int64_t>({before.storedElements(), after.storedElements(), 1});
  double largest = 0;
  for (std::int64_t first = 0; first < stored; first += kPiece) {
    const std::vector<double> old = before.slice(first, kPiece).toDoubles();
    const std::vector<double> now = after.slice(first, kPiece).toDoubles();
    for (std::size_t i = 0; i < old.size(); ++i)
      if (old[i] != now[i] && !(std::isnan(old[i]) && std::isnan(now[i])))
        largest =
            std::isnan(old[i] - now[i]) ? HUGE_VAL : std::max(largest, std::abs(old[i] - now[i]));
  }
  return largest;
}

void compareValues(const std::string& what, const AttributeValue* before,
                   const AttributeValue* after, std::vector<Difference>& found) {
  if (before == after || (before && after && sameValue(*before, *after))) return;
  Difference difference{what, before ? toString(*before) : "", after ? toString(*after) : ""};
  const ConstantPtr* old = std::get_if<ConstantPtr>(before);
  const ConstantPtr* now = std::get_if<ConstantPtr>(after);
  if (old && now && (*old)->shape == (*now)->shape && (*old)->dtype == (*now)->dtype &&
      isNumeric((*old)->dtype)) {
    const double change = largestChange(**old, **now);
    if (change == 0) return;
    difference.after += fmt::format(", changed by up to {:.3g}", change);
  }
  found.push_back(std::move(difference));
}

std::string withMaker(const Graph& graph, Port tensor) {
  const Node& maker = graph[tensor.node];
  if (!maker.isInFile()) return graph.nameOf(tensor);
  return fmt::format("{} from {}{}", graph.nameOf(tensor), maker.name,
                     tensor.index > 0 ? fmt::format(":{}", tensor.index) : "");
}

std::string controlsOf(const Graph& graph, const Node& node) {
  std::set<std::string_view> names;
  for (const NodeId id : node.controls) names.insert(graph[id].name);
  return fmt::format("{}", fmt::join(names, ", "));
}

// Pairs the nodes of two graphs in three steps:
//
//   a:  x → conv → relu            1. By name: x and conv.
//   b:  x → conv → Relu_7          2. By a hash of the op and all that lies upstream: the relus.
//
// 3. The inputs of two paired nodes pair up where their ops agree, as weights with new names do.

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

std::vector<Difference> differences(const Graph& graphBefore, const Node& before,
                                    const Graph& graphAfter, const Node& after) {
  std::vector<Difference> found;
  const auto compare = [&](std::string what, const std::string& old, const std::string& now) {
    if (old != now) found.push_back({std::move(what), old, now});
  };
  compare("name", before.name, after.name);
  compare("op", before.op->name, after.op->name);
  compare("device", before.device, after.device);
  std::set<std::string> names;
  for (const Node* node : {&before, &after})
    for (const Attribute& attribute : node->attributes.items()) names.insert(attribute.name);
  for (const std::string& name : names)
    compareValues(name, before.findAttribute(name), after.findAttribute(name), found);
  const AttributeValue old = before.stored;
  const AttributeValue now = after.stored;
  compareValues("stored value", before.stored ? &old : nullptr, after.stored ? &now : nullptr,
                found);
  for (int i = 0; i < std::max(before.inputCount(), after.inputCount()); ++i) {
    const std::string what = fmt::format("input {}", i);
    const std::string read = i < before.inputCount() ? graphBefore.nameOf(before.inputs[i]) : "";
    const std::string reads = i < after.inputCount() ? graphAfter.nameOf(after.inputs[i]) : "";
    if (read != reads || i >= std::min(before.inputCount(), after.inputCount())) {
      compare(what, read, reads);
    } else {
      // A tensor may keep its name, and come from another node.
      compare(what, withMaker(graphBefore, before.inputs[i]),
              withMaker(graphAfter, after.inputs[i]));
    }
  }
  compare("waits for", controlsOf(graphBefore, before), controlsOf(graphAfter, after));
  return found;
}

Pairs matchNodes(const Graph& a, const Graph& b) { return Matcher(a, b).run(); }

}  // namespace grapnel
