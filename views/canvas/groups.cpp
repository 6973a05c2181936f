#include "views/canvas/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "core/analysis/units.h"
#include "views/canvas/outline.h"
#include "views/canvas/repeats.h"
#include "views/canvas/scopes.h"
#include "views/canvas/sections.h"

namespace grapnel {
namespace {

using Parts = std::span<const BoxRange>;

// More parts than this are not taken in at a glance.
constexpr int kCrowdOfParts = 12;

bool isMuchOf(int boxes, const Group& whole) { return boxes > 0.4 * whole.nodes; }

// The part of a prefix that the outer one does not have. A family's is the start of its members'.
std::string labelWithin(std::string_view prefix, std::string_view outer) {
  if (prefix == "/") return "model";
  const std::string_view name =
      prefix.ends_with('/') ? prefix.substr(0, prefix.size() - 1) : prefix;
  return std::string(name.substr(afterSharedScopes(name, outer))) +
         (prefix.ends_with('_') ? "…" : "");
}

std::vector<std::pair<const Op*, int>> commonestFirst(const std::map<const Op*, int>& counts) {
  // A format may have several forms of one op.
  std::map<std::string_view, std::pair<const Op*, int>> byName;
  for (const auto& [op, count] : counts)
    byName.try_emplace(op->name, op, 0).first->second.second += count;
  auto ops = transformed(byName, [](const auto& entry) { return entry.second; });
  std::ranges::sort(ops, {}, [](const auto& entry) {
    return std::tuple(-entry.second, entry.first->category, std::string_view(entry.first->name));
  });
  return ops;
}

}  // namespace

class GroupsBuilder {
 public:
  GroupsBuilder(Groups& groups, const Outline& outline)
      : groups_(groups.groups_),
        innermost_(groups.innermost_),
        boxes_(outline.boxes),
        inputs_(outline.inputs),
        outputs_(outline.outputs),
        sequence_(static_cast<int>(boxes_.size()), outline.links) {}

  void build() {
    groups_[0].nodes = static_cast<int>(boxes_.size());
    for (undivided_.push({0, "", {0, groups_[0].nodes}}); !undivided_.empty(); undivided_.pop())
      divide(undivided_.front());
    addBorder("input", inputs_);
    addBorder("output", outputs_);
    numberPieces();
  }

 private:
  struct Scope {
    int group = 0;
    std::string_view outerPrefix;
    BoxRange stretch;
  };

  const Node& nodeAt(int position) const { return *boxes_[sequence_[position]]; }

  std::string titleOf(const BoxRange& stretch, std::string_view outer) const {
    for (int position = stretch.first; stretch.prefix.ends_with('/') && position < stretch.end;
         ++position)
      if (const OriginPtr& origin = nodeAt(position).origin;
          origin && origin->scope().starts_with(stretch.prefix))
        return origin->titleOf(stretch.prefix);
    return labelWithin(stretch.prefix, outer);
  }

  void divide(Scope scope) {
    std::vector<BoxRange> parts = divideByNames(boxes_, sequence_, scope.stretch);
    if (scope.group > 0) {
      // Scopes that hold nothing but each other are one group.
      for (; parts.size() == 1; parts = divideByNames(boxes_, sequence_, scope.stretch))
        scope.stretch = parts[0];
      groups_[scope.group].key = scope.stretch.prefix;
      groups_[scope.group].label = titleOf(scope.stretch, scope.outerPrefix);
    }
    adopt(scope.group, scope.stretch.prefix, parts);
  }

  // Makes them the group's own, with each run of like blocks as one, and a crowd in sections.
  void adopt(int group, std::string_view prefix, Parts parts) {
    const bool isMany = std::ssize(parts) > kCrowdOfParts;
    if (isMany && hasStages(boxes_, sequence_, parts))
      return adoptSections(group, prefix, parts, kCrowdOfParts, true);
    const std::vector<Repeat> runs = runsIn(parts);
    if (2 * std::ssize(runs) > kCrowdOfParts)
      return adoptSections(group, prefix, parts, kCrowdOfParts, true);
    auto loose = std::ssize(parts);
    for (const Repeat& run : runs) loose -= std::ptrdiff_t{run.length} * run.times;
    const auto room = kCrowdOfParts - std::ssize(runs);
    const auto adoptLoose = [&](Parts some) {
      if (loose <= room) return adoptEach(group, prefix, some);
      adoptBundled(group, prefix, some, static_cast<double>(room) / static_cast<double>(loose));
    };
    int next = 0;
    for (int stage = 1; const Repeat& run : runs) {
      adoptLoose(parts.subspan(next, run.first - next));
      next = run.first + run.length * run.times;
      adoptRun(group, prefix, parts.subspan(run.first, next - run.first), run,
               fmt::format("stage {}", stage++), next - run.first == std::ssize(parts));
    }
    adoptLoose(parts.subspan(next));
  }

  // A part that is much of the network stays apart. The others shrink to that share of their
  // number.
  void adoptBundled(int group, std::string_view prefix, Parts parts, double share) {
    const auto isLarge = [&](const BoxRange& part) { return 4 * part.size() > groups_[0].nodes; };
    while (!parts.empty()) {
      const Parts small(parts.begin(), std::ranges::find_if(parts, isLarge));
      const Parts taken = small.empty() ? parts.first(1) : small;
      const int most = std::max(1, static_cast<int>(share * static_cast<double>(taken.size())));
      taken.size() < 3 ? adoptEach(group, prefix, taken)
                       : adoptSections(group, prefix, taken, most, false);
      parts = parts.subspan(taken.size());
    }
  }

  // Where a run is much of the network, its first block stands apart, to show what all are like.
  void adoptRun(int group, std::string_view prefix, Parts members, Repeat run,
                const std::string& name, bool isAll) {
    constexpr int kLeastTelling = 5;
    const int boxes = members.back().end - members.front().first;
    int number = 1;
    const auto adoptBlock = [&](int holder) {
      const Parts block = members.first(run.length);
      const std::string title = fmt::format("block {}", number++);
      members = members.subspan(run.length);
      run.length == 1 ? adoptEach(holder, prefix, block)
                      : adopt(addSeries(holder, prefix, block, title), prefix, block);
    };
    if (run.times > 2 && boxes / run.times >= kLeastTelling && isMuchOf(boxes, groups_[0])) {
      const std::size_t first = groups_.size();
      adoptBlock(group);
      groups_[first].standsForRun = true;
      --run.times;
    }
    const int holder =
        isAll && group > 0 && number == 1 ? group : addSeries(group, prefix, members, name);
    if (number > 1 && groups_[holder].label == name)
      groups_[holder].label = fmt::format("blocks 2 – {}", run.times + 1);
    groups_[holder].repeats = run.times;
    while (!members.empty()) adoptBlock(holder);
  }

  void adoptSections(int group, std::string_view prefix, Parts parts, int most, bool mayRepeat) {
    for (const Parts section : divideByShape(boxes_, sequence_, parts, most)) {
      if (section.size() == 1) {
        adoptEach(group, prefix, section);
        continue;
      }
      const std::string name = fmt::format("part {}", ++sectionsOf_[group]);
      const int index = addSeries(group, prefix, section, name);
      groups_[index].label = titleOfSection(section, prefix).value_or(groups_[index].label);
      if (mayRepeat && section.size() < parts.size()) {
        adopt(index, prefix, section);
      } else if (std::ssize(section) > kCrowdOfParts) {
        adoptSections(index, prefix, section, kCrowdOfParts, false);
      } else {
        adoptEach(index, prefix, section);
      }
    }
  }

  // Unset where the names of its ends say more.
  std::optional<std::string> titleOfSection(Parts section, std::string_view prefix) const {
    if (section.front().size() > 1 && section.back().size() > 1) return std::nullopt;
    const BoxRange whole{section.front().first, section.back().end};
    if (std::string title = titleOfStage(boxes_, sequence_, whole); !title.empty()) return title;
    const BoxRange largest = std::ranges::max(section, {}, &BoxRange::size);
    if (largest.size() > 1)
      return fmt::format("{} and {} more", labelWithin(largest.prefix, prefix), section.size() - 1);
    const std::string& first = nodeAt(whole.first).op->name;
    const std::string& last = nodeAt(whole.end - 1).op->name;
    return first == last ? first : first + " to " + last;
  }

  void adoptEach(int group, std::string_view prefix, Parts parts) {
    for (const BoxRange& part : parts) {
      if (part.size() > 1) {
        undivided_.push({addGroup(group, part), prefix, part});
        continue;
      }
      put(nodeAt(part.first).id, group);
    }
  }

  void put(NodeId id, int group) {
    innermost_.resize(std::max<std::size_t>(innermost_.size(), id + 1));
    innermost_[id] = group;
    ++groups_[group].parts;
  }

  // The inputs and the outputs are in no scope, so that every overview shows them.
  void addBorder(const std::string& name, const std::vector<NodePtr>& nodes) {
    constexpr int kMostApart = 3;
    const int count = static_cast<int>(nodes.size());
    groups_[0].nodes += count;
    if (count > kMostApart) {
      ++groups_[0].parts;
      groups_.push_back({.key = " " + name,
                         .label = counted(count, name),
                         .nodes = count,
                         .ops = {{nodes[0]->op, count}}});
    }
    for (const NodePtr& node : nodes)
      put(node->id, count > kMostApart ? static_cast<int>(groups_.size()) - 1 : 0);
  }

  // Those that are worth a box.
  std::vector<Repeat> runsIn(Parts parts) const {
    constexpr int kLongestBlock = 512;
    constexpr int kLeastBoxesSpared = 6;
    std::vector<std::size_t> kinds;
    for (const BoxRange& part : parts) {
      std::size_t& kind = kinds.emplace_back(
          part.size() > 1 ? std::hash<std::string>()(resolutionOf(boxes_, sequence_, part)) : 0);
      for (int position = part.first; position < part.end; ++position)
        kind += std::hash<std::string>()(nodeAt(position).op->name);
    }
    std::vector<Repeat> runs =
        findRepeats(kinds, std::ssize(parts) > kCrowdOfParts ? kLongestBlock : 1);
    std::erase_if(runs, [&](const Repeat& run) {
      const int boxes = parts[run.first + run.length].first - parts[run.first].first;
      return (run.times - 1) * run.length < 2 || (run.times - 1) * boxes < kLeastBoxesSpared;
    });
    return runs;
  }

  // A group that no scope stands for. It is called after its ends, where those have names.
  int addSeries(int parent, std::string_view prefix, Parts parts, const std::string& name) {
    const int index = addGroup(parent, {parts.front().first, parts.back().end});
    Group& group = groups_[index];
    group.key = groups_[parent].key + name + "/";
    group.label = group.ops.size() == 1 ? group.ops[0].first->name : name;
    if (!parts.front().prefix.empty() && !parts.back().prefix.empty())
      group.label = labelWithin(parts.front().prefix, prefix) + " – " +
                    labelWithin(parts.back().prefix, prefix);
    return index;
  }

  int addGroup(int parent, const BoxRange& stretch) {
    std::map<const Op*, int> counts;
    for (int position = stretch.first; position < stretch.end; ++position)
      ++counts[nodeAt(position).op];
    Group group{.parent = parent, .nodes = stretch.size(), .ops = commonestFirst(counts)};
    ++groups_[parent].parts;
    groups_.push_back(std::move(group));
    return static_cast<int>(groups_.size()) - 1;
  }

  void numberPieces() {
    std::unordered_map<std::string, std::vector<Group*>> pieces;
    for (Group& group : groups_) pieces[group.key].push_back(&group);
    for (const auto& [key, same] : pieces) {
      for (std::size_t i = 0; same.size() > 1 && i < same.size(); ++i) {
        same[i]->label += fmt::format(" ({} of {})", i + 1, same.size());
        if (i > 0) same[i]->key += fmt::format(" {}", i + 1);
      }
    }
    // A network may come back to a resolution.
    std::map<std::pair<int, std::string>, int> seen;
    for (Group& group : groups_)
      if (const int count = ++seen[{group.parent, group.label}]; count > 1)
        group.label += fmt::format(" ({})", count);
  }

  std::vector<Group>& groups_;
  std::vector<int>& innermost_;
  const std::vector<NodePtr>& boxes_;
  const std::vector<NodePtr>& inputs_;
  const std::vector<NodePtr>& outputs_;
  Sequence sequence_;
  std::queue<Scope> undivided_;
  std::map<int, int> sectionsOf_;
};

Groups::Groups(const Outline& outline) {
  GroupsBuilder(*this, outline).build();
  recognizeRepeats();
}

void Groups::add(const std::vector<CompositeBox>& composites) {
  // So far, each counts as its last node alone.
  std::map<int, std::map<const Op*, int>> counts;
  for (const auto& [title, category, nodes] : composites) {
    const int index = size();
    groups_.push_back({.parent = groupOf(nodes[0]->id),
                       .key = nodes[0]->name,
                       .label = title,
                       .nodes = 1,
                       .parts = static_cast<int>(nodes.size()),
                       .ops = {{nodes[0]->op, 1}},
                       .composite = category});
    for (int group = groups_[index].parent; group > 0 && category == Category::MatrixProduct;
         group = groups_[group].parent)
      ++groups_[group].attentions;
    for (const NodePtr& node : nodes) {
      innermost_.resize(std::max<std::size_t>(innermost_.size(), node->id + 1));
      innermost_[node->id] = index;
      for (int group = index; group > 0 && node != nodes[0]; group = groups_[group].parent) {
        ++groups_[group].nodes;
        ++counts[group][node->op];
      }
    }
  }
  for (auto& [group, more] : counts) {
    for (const auto& [op, count] : groups_[group].ops) more[op] += count;
    groups_[group].ops = commonestFirst(more);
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

int Groups::around(const std::set<NodeId>& nodes) const {
  std::set<int> groups;
  for (const NodeId id : nodes) groups.insert(groupOf(id));
  while (groups.size() > 1) groups.insert(groups_[groups.extract(*groups.rbegin()).value()].parent);
  return groups.empty() ? 0 : *groups.begin();
}

std::set<std::string> Groups::overview() const {
  constexpr int kMostBoxes = 16;
  std::vector<std::vector<int>> children(groups_.size());
  for (int group = 1; group < size(); ++group) children[groups_[group].parent].push_back(group);
  std::set<std::string> open;
  std::priority_queue<std::pair<int, int>> largest;
  largest.emplace(groups_[0].nodes, 0);
  for (int boxes = 1; !largest.empty();) {
    const int index = largest.top().second;
    const Group& group = groups_[index];
    largest.pop();
    const bool isTelling =
        group.standsForRun || (group.nodes > kCrowdOfParts && isMuchOf(group.nodes, groups_[0]));
    const bool staysClosed =
        boxes + group.parts - 1 > kMostBoxes || !isTelling || group.repeats > 1;
    if (staysClosed && !isNearlyAll(index)) continue;
    boxes += group.parts - 1;
    open.insert(group.key);
    for (const int child : children[index]) largest.emplace(groups_[child].nodes, child);
  }
  return open;
}

}  // namespace grapnel
