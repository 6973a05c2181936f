#include "views/panels/time_rows.h"

#include <map>
#include <ranges>

#include "core/analysis/units.h"
#include "views/canvas/captions.h"
#include "views/canvas/outline.h"

namespace grapnel {
namespace {

using Entries = std::vector<const Profile::Entry*>;

TimeRow rowOf(const Profile::Entry& entry, int parent) {
  return {entry.name, entry.op, entry.milliseconds, entry.id, parent};
}

int append(std::vector<TimeRow>& rows, TimeRow row) {
  rows.push_back(std::move(row));
  return static_cast<int>(rows.size()) - 1;
}

std::vector<TimeRow> summed(std::vector<TimeRow> rows) {
  for (const TimeRow& row : rows | std::views::reverse)
    if (row.parent >= 0) rows[row.parent].milliseconds += row.milliseconds;
  return rows;
}

void addBlocks(std::vector<TimeRow>& rows, const History& history, int function,
               const Entries& entries, int top) {
  const Graph& graph = history.input().graph(function);
  const Roles roles(history, function, {});
  using enum Chore;
  const std::set hidden{OtherSignatures, Initializers, Savers, Summaries, Gradients, Upkeep};
  // As the canvas groups them.
  const std::vector<CompositeBox> composites = compositeBoxes(history, function, {}, roles, hidden);
  Groups groups(Outline(history, function, {}, roles, hidden, composites));
  groups.add(composites);
  // A group gets its row with the first of its nodes that ran.
  std::map<int, int> rowOfGroup{{0, top}};
  for (const Profile::Entry* entry : entries) {
    const auto host = graph.find(entry->id) ? roles.hostOf(graph, entry->id) : std::nullopt;
    const int innermost = host ? groups.groupOf(*host) : 0;
    std::vector<int> missing;
    for (int group = innermost; !rowOfGroup.contains(group); group = groups[group].parent)
      missing.push_back(group);
    for (const int group : missing | std::views::reverse)
      rowOfGroup[group] = append(rows, {.name = titleCaption(groups[group]),
                                        .detail = opsCaption(groups[group]),
                                        .parent = rowOfGroup.at(groups[group].parent)});
    rows.push_back(rowOf(*entry, rowOfGroup.at(innermost)));
  }
}

}  // namespace

std::vector<TimeRow> timesByNode(const Profile& profile) {
  std::vector<TimeRow> rows;
  rows.reserve(profile.nodes.size());
  for (const Profile::Entry& entry : profile.nodes) rows.push_back(rowOf(entry, -1));
  return rows;
}

std::vector<TimeRow> timesByOp(const Profile& profile) {
  std::map<std::string, Entries> ops;
  for (const Profile::Entry& entry : profile.nodes) ops[entry.op].push_back(&entry);
  std::vector<TimeRow> rows;
  for (const auto& [op, entries] : ops) {
    const int parent = append(rows, {op, counted(entries.size(), "node")});
    for (const Profile::Entry* entry : entries) rows.push_back(rowOf(*entry, parent));
  }
  return summed(std::move(rows));
}

std::vector<TimeRow> timesByBlock(const Profile& profile, const Model& model) {
  const History history(model);
  std::map<int, Entries> functions;
  for (const Profile::Entry& entry : profile.nodes) functions[entry.function].push_back(&entry);
  std::vector<TimeRow> rows;
  for (const auto& [function, entries] : functions) {
    const int top =
        functions.size() == 1
            ? -1
            : append(rows, {function == 0 ? "Main graph" : model.functions.at(function).name,
                            counted(entries.size(), "node")});
    addBlocks(rows, history, function, entries, top);
  }
  return summed(std::move(rows));
}

}  // namespace grapnel
