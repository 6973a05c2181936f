#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "core/analysis/model_inference.h"
#include "core/graph/order.h"

namespace grapnel {
namespace {

// A loop's types get less precise with each round. Those that have not settled by now are dropped.
constexpr int kMaxLoopRounds = 64;

class Propagation {
 public:
  Propagation(Graph& graph, const InferNode& infer, const NodeReplaced& replaced)
      : graph_(graph), infer_(infer), replaced_(replaced) {}

  void run(std::span<const Node* const> nodes) {
    std::vector<NodeId> order;
    order.reserve(nodes.size());
    for (const Node* node : topologicalOrder(nodes)) {
      order.push_back(node->id);
      // A loop is inferred from its first round again, without the types of an earlier inference.
      if (closesLoop(*node)) store(node->id, {});
    }
    const bool whole = order.size() == graph_.size();
    std::vector<NodeId> sorted = whole ? std::vector<NodeId>() : order;
    std::ranges::sort(sorted);

    for (const NodeId id : order) {
      if (!update(id)) continue;
      if (closesLoop(graph_[id])) {
        enqueueReaders(id, {});
      } else if (!whole) {
        enqueueReaders(id, sorted);
      }
    }
    while (!queue_.empty()) {
      const NodeId id = queue_.front();
      queue_.pop_front();
      queued_.erase(id);
      if (update(id)) enqueueReaders(id, {});
    }
  }

 private:
  // False if nothing changed.
  bool update(NodeId id) {
    std::vector<TensorType> outputs = infer_(graph_, graph_[id]);
    if (closesLoop(graph_[id]) && ++rounds_[id] > kMaxLoopRounds)
      for (TensorType& output : outputs) output = {.dtype = output.dtype};
    return store(id, std::move(outputs));
  }

  void enqueueReaders(NodeId id, std::span<const NodeId> stillToCome) {
    for (const Use& use : graph_.uses(id))
      if (!use.isControl() && !std::ranges::binary_search(stillToCome, use.consumer) &&
          queued_.insert(use.consumer).second)
        queue_.push_back(use.consumer);
  }

  bool store(NodeId id, std::vector<TensorType> outputs) {
    const NodePtr& before = graph_.find(id);
    if (before->outputs.all() == outputs) return false;
    replaced_(before);
    graph_.setOutputs(id, std::move(outputs));
    return true;
  }

  Graph& graph_;
  const InferNode& infer_;
  const NodeReplaced& replaced_;
  std::deque<NodeId> queue_;
  std::set<NodeId> queued_;
  std::unordered_map<NodeId, int> rounds_;
};

}  // namespace

void propagateTypes(Graph& graph, std::span<const Node* const> nodes, const InferNode& infer,
                    const NodeReplaced& replaced) {
  Propagation(graph, infer, replaced).run(nodes);
}

}  // namespace grapnel
