#include "core/tensorflow/chores.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/graph/dialect.h"
#include "core/graph/order.h"
#include "core/tensorflow/files/files.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using enum Chore;

// Most ops of a backward pass are ordinary ones, and only their scope tells.
bool isInGradientScope(std::string_view name) {
  for (std::size_t slash = name.find('/'); slash != std::string_view::npos;
       slash = name.find('/')) {
    const std::string_view scope = name.substr(0, slash);
    const std::string_view stem = scope.substr(0, scope.find_last_not_of("_0123456789") + 1);
    if (stem == "gradients" || stem == "gradient_tape") return true;
    name.remove_prefix(slash + 1);
  }
  return false;
}

bool isLayer(const Node& node) {
  using enum Category;
  const Category category = node.op->category;
  return category == Convolution || category == MatrixProduct || category == Normalization ||
         category == Activation || category == Pooling || node.has(Trait::Loss);
}

class ChoreFinder {
 public:
  ChoreFinder(const Model& model, int function)
      : graph_(model.graph(function)),
        order_(topologicalOrder(graph_)),
        isMain_(function == 0),
        trains_(std::ranges::any_of(order_,
                                    [](const Node* node) { return node->has(Trait::Trains); })) {
    if (isMain_) {
      readSignaturesAndLoading(model);
    } else {
      // A function's results wait for all that it does, so only their values count.
      const std::vector<NodeId>& results = model.functions[function].results;
      const auto served =
          reachableFrom(graph_, {results.begin(), results.end()}, Direction::Upstream);
      served_.insert(served.begin(), served.end());
    }
  }

  Chores find() {
    for (const Node* node : order_) {
      if (isLayer(*node) || std::ranges::any_of(node->inputs, [&](Port input) {
            return computed_.contains(input.node);
          }))
        computed_.insert(node->id);
      mark(node->id, byWhatItReads(*node));
    }
    const Chores following = chores_;
    for (const Node* node : order_ | std::views::reverse)
      if (of(node->id) == None) mark(node->id, byItsReaders(*node, following));
    for (const NodeId id : otherSignatures_) mark(id, OtherSignatures);
    if (trains_ && isMain_ && served_.empty()) markUpkeep();
    return std::move(chores_);
  }

 private:
  void readSignaturesAndLoading(const Model& model) {
    if (firstSignature(model)) served_ = upstreamOf(graph_, nodesOf(modelOutputs(model)));
    std::vector<NodeId> outputs;
    for (const ModelSignature& signature : model.signatures)
      for (const ModelSignature::Tensor& output : signature.outputs)
        outputs.push_back(output.port.node);
    otherSignatures_ = upstreamOf(graph_, outputs, served_);
    for (const NodeId id : model.loading.initializers) mark(id, Initializers);
    for (const NodeId id : model.loading.saving) mark(id, Savers);
    if (model.loading.restore) mark(*model.loading.restore, Savers);
  }

  void markUpkeep() {
    const auto isGradient = [&](const Use& use) {
      return !use.isControl() && byItself(graph_[use.consumer]) == Gradients;
    };
    std::set<NodeId> trained;
    for (const Node* node : order_)
      if (computed_.contains(node->id) && of(node->id) == None &&
          std::ranges::any_of(graph_.uses(node->id), isGradient))
        trained.insert(node->id);
    if (trained.empty()) return;
    const auto network = reachableFrom(graph_, trained, Direction::Upstream);
    for (const Node* node : order_)
      if (!network.contains(node->id)) mark(node->id, Upkeep);
  }

  Chore of(NodeId id) const {
    const auto found = chores_.find(id);
    return found == chores_.end() ? None : found->second;
  }

  void mark(NodeId id, Chore chore) {
    if (chore != None && graph_.find(id) && !served_.contains(id)) chores_.try_emplace(id, chore);
  }

  Chore byItself(const Node& node) const {
    if (node.op->name.find("Summary") != std::string::npos) return Summaries;
    if (node.has(Trait::Trains) || isInGradientScope(node.name)) return Gradients;
    if (!isMain_) return None;
    if (node.isAnyOf({op::MergeV2Checkpoints, op::Restore, op::RestoreSlice, op::RestoreV2,
                      op::Save, op::SaveSlices, op::SaveV2}))
      return Savers;
    // TensorFlow 2 reads each variable once more as it saves, for nobody.
    if (node.is(Kind::ReadVariable) && !served_.empty() && graph_.uses(node.id).empty())
      return Savers;
    return node.is(Kind::IsInitialized) ? Initializers : None;
  }

  Chore byWhatItReads(const Node& node) const {
    if (const Chore own = byItself(node); own != None) return own;
    Chore read = None;
    for (const Port input : node.inputs) read = std::max(read, of(input.node));
    if (read != None) return read;
    const bool setsUp = isMain_ && node.has(Trait::SetsUpState) && !computed_.contains(node.id);
    if (setsUp && std::ranges::all_of(graph_.uses(node.id), [&](const Use& use) {
          return graph_[use.consumer].is(Kind::Group);
        }))
      return Initializers;

    Chore awaited = None;
    for (const NodeId id : node.controls) awaited = std::max(awaited, of(id));
    // A saver answers with the name of its file.
    const bool onlyWaits = node.is(Kind::Group) || node.output().dtype == DType::String;
    const auto isChore = [&](NodeId id) { return of(id) != None; };
    return awaited == Gradients || (onlyWaits && std::ranges::all_of(node.controls, isChore))
               ? awaited
               : None;
  }

  // In training, chores are all that reads the network, so it must not count as their input.
  // `following` has the chores that are known by what they are or read.
  Chore byItsReaders(const Node& node, const Chores& following) const {
    if (isLayer(node)) return None;
    const Uses& uses = graph_.uses(node.id);
    const bool updates = node.has(Trait::WritesVariable) && !node.has(Trait::ReadsVariable);
    if (uses.empty()) return trains_ && updates ? Gradients : None;
    Chore served = None;
    for (const Use& use : uses) {
      const Chore chore = of(use.consumer);
      const bool isDifferentiated = chore == Gradients && !use.isControl() &&
                                    following.contains(use.consumer) && computed_.contains(node.id);
      if (chore == None || isDifferentiated) return None;
      served = std::max(served, chore);
    }
    return served;
  }

  const Graph& graph_;
  const std::vector<const Node*> order_;
  const bool isMain_;
  const bool trains_;
  NodeSet served_;
  NodeSet otherSignatures_;
  // The layers, and all that is downstream of one.
  NodeSet computed_;
  Chores chores_;
};

}  // namespace

Chores findChores(const Model& model, int function) {
  return model.dialect->format() == kTensorFlowFormat ? ChoreFinder(model, function).find()
                                                      : Chores();
}

}  // namespace grapnel
