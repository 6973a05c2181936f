#include "views/canvas/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "views/canvas/repeats.h"

namespace grapnel {
namespace {

using Nodes = std::span<const Node* const>;

// The name up to the first separator from `offset` on; empty if there is none.
std::string_view prefixOf(const Node& node, std::size_t offset, std::string_view separators) {
  return std::string_view(node.name).substr(0, node.name.find_first_of(separators, offset) + 1);
}

// The leading nodes, sorted by name, that have the prefix; at least one.
Nodes leading(Nodes nodes, std::string_view prefix) {
  const auto lacks = [&](const Node* node) { return !node->name.starts_with(prefix); };
  return nodes.first(prefix.empty() ? 1 : std::ranges::find_if(nodes, lacks) - nodes.begin());
}

int countScopes(Nodes nodes, std::size_t offset) {
  int count = 0;
  for (; !nodes.empty(); ++count)
    nodes = nodes.subspan(leading(nodes, prefixOf(*nodes[0], offset, "/")).size());
  return count;
}

// Whether the scopes feed each other, as conv2_a and conv2_b do, and Relu_1 and Relu_2 do not.
bool isFamily(const Graph& graph, Nodes nodes, std::string_view prefix) {
  int links = 0;
  for (const Node* node : nodes) {
    const std::string_view scope = prefixOf(*node, prefix.size(), "/");
    for (const Port input : node->inputs) {
      if (!graph.find(input.node)) continue;
      const Node& producer = graph[input.node];
      if (!producer.inputs.empty() && producer.name.starts_with(prefix) &&
          (scope.empty() || !producer.name.starts_with(scope)))
        ++links;
    }
  }
  const int scopes = countScopes(nodes, prefix.size());
  return scopes > 1 && 2 * links >= scopes;
}

// Older exporters of ONNX name a node by its op and a number, or not at all.
bool lacksScopes(Nodes nodes) {
  const auto count = [&](auto holds) { return std::ranges::count_if(nodes, holds); };
  return 2 * count([](const Node* node) {
           return node->labels && node->name.find('/') == std::string::npos;
         }) >
         std::ssize(nodes);
}

// Copies, with a scope for each run of like blocks and for each block in it.
std::vector<Node> namedByBlocks(Nodes nodes) {
  std::vector<Node> copies;
  copies.reserve(nodes.size());
  for (const Node* node : nodes) copies.push_back(*node);
  for (int stage = 1; const Repeat& repeat : findRepeats(nodes)) {
    for (int i = 0; i < repeat.length * repeat.times; ++i)
      copies[repeat.first + i].name =
          fmt::format("stage {}/block {}/{}", stage, 1 + i / repeat.length, i);
    ++stage;
  }
  return copies;
}

std::vector<std::pair<const Op*, int>> countOps(Nodes nodes) {
  std::map<const Op*, int> counts;
  for (const Node* node : nodes) ++counts[node->op];
  std::vector<std::pair<const Op*, int>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, {}, [](const auto& entry) {
    return std::tuple(-entry.second, entry.first->category, std::string_view(entry.first->name));
  });
  return sorted;
}

}  // namespace

Groups::Groups(const Graph& graph, std::vector<const Node*> boxes)
    : innermost_(boxes.empty() ? 0 : boxes.back()->id + 1) {
  const std::vector<Node> renamed = lacksScopes(boxes) ? namedByBlocks(boxes) : std::vector<Node>();
  std::ranges::transform(renamed, boxes.begin(), [](const Node& node) { return &node; });
  std::ranges::stable_sort(boxes, {}, &Node::name);
  groups_[0].nodes = static_cast<int>(boxes.size());
  std::vector<Nodes> members{boxes};
  for (int group = 0; group < size(); ++group) divide(graph, group, members[group], members);
  recognizeRepeats();
}

void Groups::divide(const Graph& graph, int group, Nodes nodes, std::vector<Nodes>& members) {
  constexpr int kCrowd = 12;
  // Deeper scopes stay whole, which bounds the passes over each name.
  constexpr std::size_t kLongestPrefix = 400;
  const std::size_t offset = groups_[group].prefix.size();
  const bool crowded = countScopes(nodes, offset) > kCrowd;
  std::string_view tried;
  while (!nodes.empty()) {
    std::string_view prefix = offset > kLongestPrefix ? "" : prefixOf(*nodes[0], offset, "/");
    const std::string_view word = prefixOf(*nodes[0], offset, "_/");
    if (crowded && word.ends_with('_') && word != std::exchange(tried, word) &&
        isFamily(graph, leading(nodes, word), word))
      prefix = word;
    const Nodes part = leading(nodes, prefix);
    nodes = nodes.subspan(part.size());
    ++groups_[group].parts;
    if (part.size() == 1) {
      innermost_[part[0]->id] = group;
      continue;
    }
    // Scopes that hold nothing but each other are one group.
    for (std::string_view deeper; deeper = prefixOf(*part[0], prefix.size(), "/"),
                                  !deeper.empty() && part.back()->name.starts_with(deeper);)
      prefix = deeper;
    groups_.push_back({.parent = group,
                       .prefix = std::string(prefix),
                       .nodes = static_cast<int>(part.size()),
                       .ops = countOps(part)});
    members.push_back(part);
  }
}

void Groups::recognizeRepeats() {
  std::map<std::vector<std::pair<const Op*, int>>, std::vector<int>> kinds;
  for (int group = 1; group < size(); ++group) kinds[groups_[group].ops].push_back(group);
  for (const auto& [ops, groups] : kinds) {
    std::map<int, int> siblings;
    for (const int group : groups) {
      groups_[group].alike = static_cast<int>(groups.size());
      ++siblings[groups_[group].parent];
    }
    for (const auto& [parent, count] : siblings)
      if (count == groups_[parent].parts) groups_[parent].repeats = count;
  }
}

std::string Groups::labelOf(int group) const {
  const std::string& prefix = groups_[group].prefix;
  const std::string& outer = groups_[groups_[group].parent].prefix;
  // A family's name is the start of its members' own.
  const std::size_t from = outer.rfind('/') + 1;
  if (prefix == "/") return "model";
  return prefix.ends_with('_') ? prefix.substr(from) + "…"
                               : prefix.substr(from, prefix.size() - from - 1);
}

std::set<std::string> Groups::overview() const {
  constexpr int kMostBoxes = 60;
  constexpr int kTooSmallToOpen = 60;
  std::vector<std::vector<int>> children(groups_.size());
  for (int group = 1; group < size(); ++group) children[groups_[group].parent].push_back(group);
  std::set<std::string> open;
  std::priority_queue<std::pair<int, int>> largest;
  largest.emplace(groups_[0].nodes, 0);
  for (int boxes = 1; !largest.empty();) {
    const int index = largest.top().second;
    const Group& group = groups_[index];
    largest.pop();
    // One box for nearly all of the graph says nothing, unless it says that a block repeats.
    const bool hidesAll =
        index == 0 || (group.repeats == 0 && group.nodes > groups_[0].nodes * 0.9);
    if (!hidesAll && (boxes + group.parts - 1 > kMostBoxes || group.nodes <= kTooSmallToOpen))
      continue;
    boxes += group.parts - 1;
    open.insert(group.prefix);
    for (const int child : children[index]) largest.emplace(groups_[child].nodes, child);
  }
  return open;
}

}  // namespace grapnel
