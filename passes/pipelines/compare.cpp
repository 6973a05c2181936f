#include "passes/pipelines/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/analysis/units.h"
#include "core/files/json.h"
#include "core/files/source_files.h"
#include "core/graph/order.h"
#include "core/history/rewriter.h"

namespace grapnel {

namespace {

Model withoutIgnored(Model model, const CompareOptions& options) {
  if (options == CompareOptions()) return model;
  for (Function& function : model.functions)
    for (const NodeId id : function.graph.ids())
      function.graph.change(id, [&](Node& node) {
        if (options.ignoresDevices) node.device.clear();
        for (const Attribute& attribute : function.graph[id].attributes.items())
          if (options.ignoresHints && attribute.name.starts_with('_'))
            node.attributes.erase(attribute.name);
      });
  return model;
}

// The two names, without the path components that they end in alike.
std::pair<std::string_view, std::string_view> renamedScope(std::string_view from,
                                                           std::string_view to) {
  while (true) {
    const std::size_t slashFrom = from.rfind('/', from.size() - 2) + 1;
    const std::size_t slashTo = to.rfind('/', to.size() - 2) + 1;
    if (from.empty() || to.empty() || from.substr(slashFrom) != to.substr(slashTo))
      return {from, to};
    from = from.substr(0, slashFrom);
    to = to.substr(0, slashTo);
  }
}

// Turns one graph of a history into another.
class Follower {
 public:
  Follower(History& history, int function, const Graph& wanted, std::string_view pass)
      : rewriter_(history, function),
        graph_(rewriter_.graph()),
        wanted_(wanted),
        pass_(pass),
        ids_(matchNodes(graph_, wanted)) {}

  void rename() {
    constexpr std::size_t kMostNamed = 3;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> scopes;
    NodePtr lead;
    for (const Node* node : wanted_.nodes()) {
      const auto id = ids_.find(node->id);
      if (id == ids_.end() || graph_[id->second].name == node->name) continue;
      ++scopes[renamedScope(graph_[id->second].name, node->name)];
      rewriter_.edit(id->second).name = node->name;
      if (!lead) lead = graph_.find(id->second);
    }
    if (!lead) return;
    std::string why;
    for (const auto& [scope, count] : scopes | std::views::take(kMostNamed))
      why += fmt::format("{} becomes {} in {}. ", scope.first.empty() ? "No scope" : scope.first,
                         scope.second.empty() ? "no scope" : scope.second, counted(count, "name"));
    why += scopes.size() > kMostNamed
               ? fmt::format("There are {} more.", scopes.size() - kMostNamed)
               : "";
    rewriter_.commit(
        {pass_, "names", kRenameRule, 0, lead, why.substr(0, why.find_last_not_of(' ') + 1)});
  }

  void change() {
    std::set<NodeId> removed;
    for (const NodeId id : graph_.ids()) removed.insert(removed.end(), id);
    std::vector<const Node*> redefined;
    for (const Node* node : topologicalOrder(wanted_)) {
      const auto id = ids_.find(node->id);
      if (id != ids_.end()) removed.erase(id->second);
      if (id == ids_.end() || !readsAlike(graph_[id->second], *node) ||
          !differences(graph_, graph_[id->second], wanted_, *node).empty())
        redefined.push_back(node);
    }
    if (redefined.empty() && removed.empty()) return;

    for (const NodeId id : removed) rewriter_.remove(id);
    const std::size_t matched = ids_.size();
    for (const Node* node : redefined)
      if (!ids_.contains(node->id)) ids_[node->id] = rewriter_.add({}, std::nullopt);
    for (const Node* node : redefined) rewriter_.edit(ids_[node->id]) = translate(*node);

    const std::size_t added = ids_.size() - matched;
    const NodePtr lead = redefined.empty() ? graph_.find(*removed.begin())
                                           : std::make_shared<Node>(translate(*redefined.front()));
    rewriter_.commit({pass_, "nodes", kChangeRule, 0, lead,
                      fmt::format("{} added, {} removed and {} changed.", counted(added, "node"),
                                  removed.size(), redefined.size() - added)});
  }

 private:
  // Names do not tell: a node that is gone may have left its tensor's name to another.
  bool readsAlike(const Node& node, const Node& wanted) const {
    const auto standsFor = [&](NodeId own, NodeId other) {
      const auto id = ids_.find(other);
      return id != ids_.end() && id->second == own;
    };
    return std::ranges::equal(node.inputs, wanted.inputs, standsFor, &Port::node, &Port::node) &&
           std::ranges::all_of(wanted.controls, [&](NodeId control) {
             return ids_.contains(control) &&
                    std::ranges::count(node.controls, ids_.at(control)) > 0;
           });
  }

  Node translate(Node node) const {
    node.id = ids_.at(node.id);
    for (Port& input : node.inputs) input.node = ids_.at(input.node);
    for (NodeId& control : node.controls) control = ids_.at(control);
    return node;
  }

  Rewriter rewriter_;
  const Graph& graph_;
  const Graph& wanted_;
  std::string_view pass_;
  // From the wanted graph's ids to the history's.
  std::unordered_map<NodeId, NodeId> ids_;
};

}  // namespace

Optimization compare(Model first, const std::vector<Version>& later, const CompareOptions& options,
                     const Progress& progress) {
  Optimization result{History(withoutIgnored(std::move(first), options)), {}};
  History& history = result.history;
  std::map<std::string, int> slots;
  for (const Function& function : history.input().functions)
    slots.emplace(function.name, slots.size());

  for (const Version& version : later) {
    progress.report("comparing",
                    static_cast<double>(result.passes.size()) / static_cast<double>(later.size()));
    const Model next = withoutIgnored(version.read(), options);
    for (const Function& function : next.functions)
      if (!slots.contains(function.name))
        slots[function.name] = history.declareFunction({function.name});
    std::vector<Graph> wanted(history.input().functions.size());
    for (const Function& function : next.functions) wanted[slots[function.name]] = function.graph;

    PassReport report{.name = intern(version.name), .from = history.size()};
    for (int function = 0; function < std::ssize(wanted); ++function) {
      progress.check();
      Follower follower(history, function, wanted[function], report.name);
      follower.rename();
      follower.change();
    }
    checkWeights(history.input());
    checkWeights(next);
    report.to = history.size();
    if (report.steps() == 0) report.note = "Nothing differs.";
    result.passes.push_back(std::move(report));
  }
  return result;
}

std::vector<NodeChange> changesOf(const History& comparison, int step) {
  const Step& made = comparison.step(step);
  const Graph before = comparison.at(step - 1).graph(made.function);
  const Graph after = comparison.at(step).graph(made.function);
  std::vector<NodeChange> all;
  for (const Change& change : made.changes) {
    if (!change.redefines()) continue;
    all.push_back({change});
    if (change.changed())
      all.back().differences = differences(before, *change.before, after, *change.after);
    if (made.rule == kRenameRule) all.back().differences.resize(1);
  }
  return all;
}

std::string changesToJson(const History& comparison) {
  OrderedJson json;
  for (const char* kind : {"added", "removed", "changed", "renamed"})
    json[kind] = OrderedJson::array();
  for (int number = 1; number <= comparison.size(); ++number) {
    const Step& step = comparison.step(number);
    for (const auto& [change, differences] : changesOf(comparison, number)) {
      const char* kind = change.added() ? "added" : (change.removed() ? "removed" : "changed");
      OrderedJson& item =
          json[step.rule == kRenameRule ? "renamed" : kind].emplace_back(OrderedJson{
              {"node", change.node().name}, {"op", change.node().op->name}, {"pass", step.pass}});
      if (step.function != 0) item["function"] = comparison.input().functions[step.function].name;
      for (const auto& [what, before, after] : differences)
        item["differences"].push_back({{"what", what}, {"before", before}, {"after", after}});
    }
  }
  return toDocument(json);
}

}  // namespace grapnel
