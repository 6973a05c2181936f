#include <algorithm>
#include <set>

#include "core/analysis/liveness.h"
#include "core/analysis/norms.h"
#include "core/analysis/summary.h"
#include "core/graph/order.h"
#include "core/tensorflow/chores.h"
#include "passes/driver/match.h"
#include "passes/tools/serving.h"

namespace grapnel {
namespace {

using Choice = ServingPlan::Choice;

// Layers that are joined by their data: one copy of a network.
struct Tower {
  std::vector<const Node*> lastLayers;
  NodeSet nodes;
};

// Finds the outputs of a training graph that names none. The last layers are those that no other
// layer reads. Of several copies of the network, the one that acts least as in training is chosen.
// Its end is the last op after those layers that does not depend on the labels:
//
//   x → Conv → MatMul → BiasAdd → Softmax → CrossEntropy(labels)   ends at the Softmax.
class PredictionFinder {
 public:
  explicit PredictionFinder(const Model& model)
      : model_(model),
        graph_(model.graph()),
        chores_(findChores(model, 0)),
        data_(carriersOfData(graph_)) {
    findLastLayers();
    findLabels();
  }

  std::vector<Choice> run() const {
    std::vector<Choice> outputs = declaredOutputs();
    if (!outputs.empty()) return outputs;
    const NodeSet scored = upstreamOf(graph_, {judged_.begin(), judged_.end()});
    std::set<NodeId> listed;
    for (const auto& [tower, copies] : chooseTowers())
      for (const Node* layer : layersThatCount(tower, scored))
        if (const Node& end = endAfter(*layer); listed.insert(end.id).second)
          outputs.push_back({graph_.nameOf({end.id, 0}), explain(*layer, end, copies)});
    return outputs;
  }

 private:
  bool isGradient(NodeId id) const {
    const auto chore = chores_.find(id);
    return chore != chores_.end() && chore->second == Chore::Gradients;
  }

  // Null unless the node is a convolution or a product of data and weights.
  const Node* weightOf(const Node& node) const {
    if (!node.doesMultiplyAdds() || !data_.contains(node.id) || isGradient(node.id)) return nullptr;
    for (const Port input : node.inputs) {
      if (data_.contains(input.node) || graph_.typeOf(input).values) continue;
      const Node* weight = &graph_[input.node];
      while (!weight->inputs.empty() && !weight->is(Kind::Merge))
        weight = &graph_.producer(*weight, 0);
      return weight;
    }
    return nullptr;
  }

  void findLastLayers() {
    std::vector<NodeId> read;
    for (const Node* node : graph_.nodes()) {
      if (!weightOf(*node)) continue;
      layers_.push_back(node);
      std::ranges::copy(nodesOf(node->inputs), std::back_inserter(read));
    }
    const NodeSet inner = upstreamOf(graph_, std::move(read));
    std::ranges::copy_if(layers_, std::back_inserter(lastLayers_),
                         [&](const Node* layer) { return !inner.contains(layer->id); });
  }

  // Labels are the data that reaches no layer.
  void findLabels() {
    network_ = upstreamOf(graph_, transformed(layers_, &Node::id));
    std::vector<Port> labels;
    for (const Node* node : graph_.nodes()) {
      if (!isSourceOfData(*node) || node->output().dtype == DType::Bool) continue;
      std::set<int> features;
      for (const Use& use : graph_.uses(node->id))
        if (network_.contains(use.consumer)) features.insert(use.output);
      for (int port = 0; port < std::ssize(node->outputs); ++port)
        if (!features.contains(port)) labels.push_back({node->id, port});
    }
    judged_ = dependentsOf(graph_, std::move(labels));
  }

  // A signature that was written for training gives the loss, and is of no use.
  std::vector<Choice> declaredOutputs() const {
    std::vector<Choice> outputs;
    if (!firstSignature(model_)) return outputs;
    for (const Port output : modelOutputs(model_)) {
      const bool judges = !layers_.empty() && judged_.contains(output.node);
      if (judges || graph_[output.node].outputs.empty() || isGradient(output.node)) continue;
      if (!layers_.empty() && graph_.typeOf(output).shape.rank() == 0) continue;
      outputs.push_back({graph_.nameOf(output), "The model names it as an output."});
    }
    return outputs;
  }

  std::vector<Tower> findTowers() const {
    const auto results = transformed(layers_, [](const Node* layer) { return Port{layer->id, 0}; });
    NodeSet hidden = dependentsOf(graph_, results);
    for (const Port result : results) hidden.insert(result.node);

    std::unordered_map<NodeId, std::size_t> towerOf;
    std::vector<Tower> towers;
    for (const Node* layer : lastLayers_) {
      for (std::vector open{layer->id}; !open.empty();) {
        const Node& node = graph_[open.back()];
        open.pop_back();
        if (!hidden.contains(node.id) || !network_.contains(node.id) || towerOf.contains(node.id))
          continue;
        if (&node == layer) towers.emplace_back();
        towerOf[node.id] = towers.size() - 1;
        towers.back().nodes.insert(node.id);
        for (const Port input : node.inputs) open.push_back(input.node);
        for (const Use& use : graph_.uses(node.id))
          if (!use.isControl()) open.push_back(use.consumer);
      }
      towers[towerOf.at(layer->id)].lastLayers.push_back(layer);
    }
    return towers;
  }

  // Where a loss reads some of a tower's last layers, the others were left over by mistake.
  static std::vector<const Node*> layersThatCount(const Tower& tower, const NodeSet& scored) {
    std::vector<const Node*> layers = tower.lastLayers;
    std::erase_if(layers, [&](const Node* layer) { return !scored.contains(layer->id); });
    return layers.empty() ? tower.lastLayers : layers;
  }

  // Lower for a copy that was built for inference.
  std::pair<int, bool> unfitness(const Tower& tower) const {
    int trainingOps = 0;
    bool isTrained = false;
    for (const NodeId id : tower.nodes) {
      const Node& node = graph_[id];
      trainingOps += normalizesByBatch(graph_, node) ? 1 : 0;
      for (const Port input : node.inputs)
        trainingOps += graph_[input.node].has(Trait::Jumps) && !data_.contains(input.node) ? 1 : 0;
      for (const Use& use : graph_.uses(id)) isTrained = isTrained || isGradient(use.consumer);
    }
    return {trainingOps, isTrained};
  }

  // Towers whose last layers share their weights are copies. Gives each with the number of those.
  std::vector<std::pair<Tower, int>> chooseTowers() const {
    std::vector<std::pair<Tower, int>> chosen;
    std::map<const Node*, std::size_t> byWeight;
    for (Tower& tower : findTowers()) {
      const auto [known, isNew] =
          byWeight.try_emplace(weightOf(*tower.lastLayers[0]), chosen.size());
      if (isNew) {
        chosen.emplace_back(std::move(tower), 1);
        continue;
      }
      auto& [best, copies] = chosen[known->second];
      ++copies;
      if (unfitness(tower) < unfitness(best)) best = std::move(tower);
    }
    return chosen;
  }

  // Whether a network may do this after its last layer, where a loss or a metric does other things.
  bool mayFollow(const Node& node) const {
    if (judged_.contains(node.id) || isGradient(node.id) || !data_.contains(node.id) ||
        node.output().shape.rank() == 0)
      return false;
    const Category category = node.op->category;
    const bool byWeight = std::ranges::count_if(node.inputs, [&](Port input) {
                            return data_.contains(input.node);
                          }) == 1;
    const bool pools = category == Category::Reduction && node.output().shape.rank() > 1 &&
                       graph_.inputType(node, 0).shape.rank() > 3;
    return pools || category == Category::Activation || category == Category::Normalization ||
           category == Category::Pooling || category == Category::Reshaping ||
           node.is(Kind::Transpose) || node.is(Kind::Bias) || node.is(Kind::Add) ||
           node.is(Kind::Cast) || node.is(Kind::Switch) || node.is(Kind::Merge) ||
           ((node.is(Kind::Multiply) || node.is(Kind::Divide) || node.is(Kind::Subtract)) &&
            byWeight);
  }

  // Whether the node is part of the prediction. A loss also reshapes, casts and shifts its
  // operands, so those ops count only if a more telling one follows.
  bool addsToAnswer(const Node& node) const {
    if (node.op->category == Category::Arithmetic)
      return !node.is(Kind::Cast) && std::ranges::none_of(node.inputs, [&](Port input) {
        return graph_.typeOf(input).shape.elements() == 1;
      });
    if (node.op->category == Category::Reshaping)
      return node.op->layout.role == LayoutRole::Fixed ||
             node.op->layout.role == LayoutRole::Sensitive || node.is(Kind::Concat);
    return !node.is(Kind::Switch) && !node.is(Kind::Transpose);
  }

  const Node& endAfter(const Node& layer) const {
    std::vector<const Node*> tail{&layer};
    NodeSet seen{layer.id};
    for (std::size_t next = 0; next < tail.size(); ++next)
      for (const Use& use : graph_.uses(tail[next]->id))
        if ((use.output == 0 || (use.output == 1 && tail[next]->is(Kind::Switch))) &&
            mayFollow(graph_[use.consumer]) && seen.insert(use.consumer).second)
          tail.push_back(&graph_[use.consumer]);

    const Node* end = &layer;
    NodeSet sinceEnd{layer.id};
    for (const Node* node : topologicalOrder(tail)) {
      const bool follows = std::ranges::any_of(
          node->inputs, [&](Port input) { return sinceEnd.contains(input.node); });
      if (!follows) continue;
      // What nothing reads is there to be fetched, and an Identity to give it a name.
      const bool isNamed = node->is(Kind::Identity) && node->inputs[0].node == end->id &&
                           !end->is(Kind::Identity) && node->controls.empty();
      if (addsToAnswer(*node) || isNamed ||
          (graph_.uses(node->id).empty() && !node->is(Kind::Switch) &&
           end->op->category == Category::Activation)) {
        // An activation beside the end is further on than the end's own name.
        if (!isNamed) sinceEnd.clear();
        end = node;
      }
      sinceEnd.insert(node->id);
    }
    return *end;
  }

  static std::string explain(const Node& layer, const Node& end, int copies) {
    std::string why =
        &layer == &end
            ? "It is the last layer, and only training goes on from there."
            : fmt::format("It follows the last layer, {}, and only training goes on from there.",
                          layer);
    if (copies == 1) return why;
    return why +
           fmt::format(" Of {} copies of the network, this is the one best suited to inference.",
                       copies);
  }

  const Model& model_;
  const Graph& graph_;
  const Chores chores_;
  const NodeSet data_;
  std::vector<const Node*> layers_;
  std::vector<const Node*> lastLayers_;
  // The layers, and all that is upstream of one.
  NodeSet network_;
  // What depends on labels.
  NodeSet judged_;
};

}  // namespace

bool normalizesByBatch(const Graph& graph, const Node& node) {
  const std::optional<Norm> norm = normAt(graph, node);
  return norm && norm->training && !normalizesEachSample(graph, node) &&
         !graph[norm->mean.node].isStandIn();
}

std::vector<Choice> findPredictions(const Model& model) { return PredictionFinder(model).run(); }

}  // namespace grapnel
