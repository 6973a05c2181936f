#include "passes/engines/replay.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/analysis/calls.h"
#include "core/analysis/summary.h"
#include "core/analysis/units.h"
#include "core/engines/worker.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "core/history/rewriter.h"
#include "kernels/error.h"
#include "passes/engines/regions.h"

namespace grapnel::replay {
namespace {

// Who made a change.
struct Author {
  std::string_view pass;
  std::string_view rule;
  // What a step's reason starts with: "ONNX Runtime's ConvBNFusion".
  std::string subject;
};

// Takes the steps from a history's result to each file that an engine has saved of it. After any of
// them, the model is whole and can be written.
class Follower {
 public:
  Follower(History& history, const Progress& progress);

  void follow(const Model& next, const Author& author);

 private:
  // With the history's names for the functions that it calls.
  Graph withOwnCallees(Graph graph) const;
  void adopt(const Model& next, int index, const Graph& graph, const Author& author);
  void change(int function, const Graph& wanted, const Author& author);

  History& history_;
  const Progress& progress_;
  // For the name of a function in the engine's files, its place in the history's model.
  std::map<std::string, int> places_;
};

// "Conv, 2 Relu and 5 more".
std::string listOps(const std::vector<const Node*>& nodes) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::pair<std::string_view, int>> counts;
  for (const Node* node : nodes) {
    const auto known = std::ranges::find(counts, node->op->name, [](auto& c) { return c.first; });
    ++(known == counts.end() ? counts.emplace_back(node->op->name, 0) : *known).second;
  }
  std::vector<std::string> parts;
  auto others = std::ssize(nodes);
  for (const auto& [op, count] : counts | std::views::take(kMostNamed)) {
    parts.push_back(count == 1 ? std::string(op) : fmt::format("{} × {}", count, op));
    others -= count;
  }
  if (others > 0) parts.push_back(fmt::format("{} more", others));
  const std::string last = parts.back();
  parts.pop_back();
  return parts.empty() ? last : fmt::format("{} and {}", fmt::join(parts, ", "), last);
}

bool computes(const Node* node) { return node && node->isOperation() && !node->constant(); }

std::string describe(const Region& region, const Node& lead) {
  std::vector<const Node*> gone;
  std::vector<const Node*> come;
  for (const auto& [before, after, redefined] : region) {
    if (before && after && before->op == after->op) continue;
    if (computes(before)) gone.push_back(before);
    if (computes(after)) come.push_back(after);
  }
  std::ranges::sort(gone, {}, &Node::id);
  if (!gone.empty() && !come.empty())
    return fmt::format("replaces {} by {}, at {}", listOps(gone), listOps(come), lead.name);
  if (!gone.empty()) return fmt::format("removes {}, at {}", listOps(gone), lead.name);
  if (!come.empty()) return fmt::format("adds {}, at {}", listOps(come), lead.name);
  if (region.size() == 1) return (region[0].after ? "changes " : "removes ") + lead.name;
  return fmt::format("changes {} and {}", lead.name,
                     counted(region.size() - 1, computes(&lead) ? "other node" : "other weight"));
}

// The member that says most about the change.
const ChangedNode& leadOf(const Region& region) {
  return *std::ranges::max_element(region, {}, [](const ChangedNode& member) {
    const bool replaced = !member.before || !member.after || member.before->op != member.after->op;
    return std::tuple(computes(member.before) || computes(member.after), replaced,
                      member.before && member.after, member.before != nullptr);
  });
}

// Gives the node that the step is about.
NodePtr rewrite(const Region& region, Comparison& comparison, Rewriter& rewriter) {
  const ChangedNode& lead = leadOf(region);
  const auto origin = lead.before ? std::optional(lead.before->id) : std::nullopt;
  for (const ChangedNode& member : region)
    if (!member.before) comparison.pair(member.after->id, rewriter.add({}, origin));
  const auto survivor = std::ranges::find_if(
      region, [](const ChangedNode& member) { return computes(member.after); });
  const Node* heir = lead.after || survivor == region.end() ? lead.after : survivor->after;
  const auto heirId = heir ? std::optional(comparison.translate(*heir).id) : std::nullopt;
  for (const ChangedNode& member : region) {
    if (!member.after) continue;
    const Node node = comparison.translate(*member.after);
    rewriter.edit(node.id) = node;
  }
  for (const ChangedNode& member : region)
    if (!member.after) rewriter.remove(member.before->id, heirId);
  return std::make_shared<Node>(lead.before ? *lead.before : comparison.translate(*lead.after));
}

std::vector<std::string> interfaceOf(const Function& function) {
  std::vector<std::string> keys{std::to_string(function.captured)};
  for (const auto& ids : {function.arguments, function.results, function.effects()})
    for (const NodeId id : ids) keys.push_back(keyOf(function.graph, function.graph[id]));
  return keys;
}

Follower::Follower(History& history, const Progress& progress)
    : history_(history), progress_(progress) {
  for (int place = 0; const Function& function : history.result().functions)
    places_[function.name] = place++;
}

void Follower::follow(const Model& next, const Author& author) {
  const CallGraph calls(next);
  for (const int index : calls.callersFirst() | std::views::reverse) {
    const Function& wanted = next.functions[index];
    const auto place = places_.find(wanted.name);
    if (wanted.sealed && place == places_.end())
      fail("{} makes the function {}, which Grapnel cannot take over", author.subject, wanted.name);
    if (wanted.sealed) continue;
    const Graph graph = withOwnCallees(wanted.graph);
    if (index == 0 ||
        (place != places_.end() &&
         interfaceOf(history_.result().functions[place->second]) == interfaceOf(wanted))) {
      change(place->second, graph, author);
    } else {
      adopt(next, index, graph, author);
    }
  }
}

Graph Follower::withOwnCallees(Graph graph) const {
  const auto rename = [&](FunctionName& callee) {
    if (const auto place = places_.find(callee.name); place != places_.end())
      callee.name = history_.result().functions[place->second].name;
  };
  for (const NodeId id : graph.ids()) {
    const NodePtr old = graph.find(id);
    for (const Attribute& attribute : old->attributes.items()) {
      AttributeValue value = attribute.value;
      if (auto* one = std::get_if<FunctionName>(&value)) {
        rename(*one);
      } else if (auto* many = std::get_if<std::vector<FunctionName>>(&value)) {
        std::ranges::for_each(*many, rename);
      } else {
        continue;
      }
      if (!sameValue(value, attribute.value))
        graph.change(id, [&](Node& node) { node.attributes.set(attribute.name, value); });
    }
  }
  return graph;
}

void Follower::adopt(const Model& next, int index, const Graph& graph, const Author& author) {
  const Function& wanted = next.functions[index];
  const std::vector<NodeId> ids = graph.ids();
  if (ids.empty()) fail("{} makes the empty function {}", author.subject, wanted.name);
  // The rewriter numbers new nodes in a row.
  const auto renumber = [&, first = history_.result().nextId](NodeId& id) {
    id = first + static_cast<NodeId>(std::ranges::lower_bound(ids, id) - ids.begin());
  };
  Function function{.name = wanted.name,
                    .arguments = wanted.arguments,
                    .results = wanted.results,
                    .pinned = wanted.effects(),
                    .captured = wanted.captured,
                    .source = std::make_shared<FunctionSource>(FunctionSource{next.source, index})};
  if (places_.contains(function.name))
    function.name += fmt::format("_{}", history_.result().functions.size());
  for (auto* list : {&function.arguments, &function.results, &function.pinned})
    std::ranges::for_each(*list, renumber);

  const int place = places_[wanted.name] = history_.declareFunction(function);
  Rewriter filler(history_, place);
  NodePtr lead;
  for (const NodeId id : ids) {
    Node node = graph[id];
    for (Port& input : node.inputs) renumber(input.node);
    std::ranges::for_each(node.controls, renumber);
    const NodeId added = filler.add(std::move(node), std::nullopt);
    // A function's argument and one of its nodes may have one name.
    filler.edit(added).name = graph[id].name;
    if (!lead) lead = std::make_shared<Node>(filler.edit(added));
  }
  filler.commit({author.pass, author.rule, author.rule, place, lead,
                 fmt::format("{} makes the function {}.", author.subject, function.name)});
}

void Follower::change(int function, const Graph& wanted, const Author& author) {
  const Graph before = history_.result().graph(function);
  Comparison comparison(before, wanted);
  const std::vector<Region> regions = comparison.regions();
  if (regions.empty()) return;
  Rewriter rewriter(history_, function);
  for (const Region& region : regions) {
    progress_.check();
    const NodePtr subject = rewrite(region, comparison, rewriter);
    rewriter.commit({author.pass, author.rule, author.rule, function, subject,
                     fmt::format("{} {}.", author.subject, describe(region, *subject))});
  }
}

struct Optimizer {
  std::string_view pass;
  std::string_view title;
  // The name of the engine that has it.
  std::string_view engine;
  // What the worker needs besides the model.
  Json request;
  Worker::Environment environment;
};

std::string replay(const Optimizer& optimizer, History& history, const Pipeline& pipeline,
                   const Progress& progress) {
  const Format& format = history.result().dialect->format();
  const EngineKind& kind = format.engine;
  if (kind.name != optimizer.engine) return fmt::format("It is not for {} models.", format.name);
  if (pipeline.python.empty())
    return fmt::format("It runs in {}, which opening a file never starts.", kind.title);
  if (!pipeline.within.empty()) fail("the pass {} cannot be limited to some nodes", optimizer.pass);
  for (const std::string& rule : pipeline.skip)
    if (rule.find('@') != std::string::npos)
      fail("{} cannot be skipped: {} switches an optimizer off only as a whole", rule, kind.title);

  progress.report(kind.title, 0);
  const auto worker = Worker::borrow({&kind, "", pipeline.python}, optimizer.environment);
  const auto folder = worker->makeFolder();
  const auto path = *folder / fmt::format("input{}", extensionOf(format));
  writeModel(history.result(), path);
  Json request = optimizer.request;
  request.update({{"do", "replay"}, {"folder", *folder}, {"path", path}, {"skip", pipeline.skip}});
  const Json snapshots = worker->ask(request, progress);

  const int before = history.size();
  Follower follower(history, progress);
  for (double done = 0; const Json& snapshot : snapshots) {
    const std::string name = snapshot["optimizer"];
    progress.report(name, done++ / static_cast<double>(snapshots.size()));
    const std::string subject =
        snapshot.value("subject", fmt::format("{}'s {}", optimizer.title, name));
    follower.follow(readModel(snapshot["path"]), {optimizer.pass, intern(name), subject});
  }
  return fmt::format(
      fmt::runtime(history.size() > before ? "The steps are those of {}." : "{} changes nothing."),
      worker->describe(progress));
}

}  // namespace

std::string onnxRuntime(History& history, const Pipeline& pipeline, const Scope&,
                        const Progress& progress) {
  return replay({"onnxruntime", "ONNX Runtime", "onnxruntime", Json::object()}, history, pipeline,
                progress);
}

std::string grappler(History& history, const Pipeline& pipeline, const Scope& scope,
                     const Progress& progress) {
  const Graph& graph = history.result().graph();
  const Target& target = pipeline.target;
  Json request{{"capability", target.isGpu() ? target.capability : 0},
               {"portable", target.kind == Target::Kind::Portable},
               {"channels_last", !target.isGpu() && pipeline.layout == Layout::ChannelsLast},
               {"kept", Json::array()},
               {"fed", Json::array()}};
  for (const Node* node : graph.nodes()) {
    if (node->isInFile() && scope.keeps(node->id)) request["kept"].push_back(node->name);
    if (node->isFeedPoint()) request["fed"].push_back(graph.nameOf(node->inputs[0]));
  }
  for (const Port input : modelInputs(history.result()))
    if (graph[input.node].isInFile()) request["fed"].push_back(graph.nameOf(input));
  return replay({"grappler",
                 "Grappler",
                 "tensorflow",
                 request,
                 {{"TF_ENABLE_ONEDNN_OPTS", target.isOneDnn() ? "1" : "0"}}},
                history, pipeline, progress);
}

}  // namespace grapnel::replay
