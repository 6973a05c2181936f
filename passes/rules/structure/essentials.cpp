// Keeping a node may use a variable or a table, a "storage". Each saver and initializer that sets
// that storage is then a duty, and is kept too, which may use further storages, until none is left:
//
//   y = lookup(table, x)   keeps   init_table   keeps   the constant with its keys,
//
// but not the initializer of an optimizer's momentum, which y does not use.

#include "passes/rules/structure/essentials.h"

#include <algorithm>

#include "core/analysis/state.h"
#include "core/analysis/weights.h"

namespace grapnel {
namespace {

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

}  // namespace

NodeSet essentialsFor(const Model& model, const std::vector<Port>& outputs) {
  if (!outputs.empty()) return Essentials(model).find(outputs);
  const std::vector<NodeId> all = model.graph().ids();
  return {all.begin(), all.end()};
}

}  // namespace grapnel
