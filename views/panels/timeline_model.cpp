#include "views/panels/timeline_model.h"

#include <algorithm>
#include <set>

#include "views/canvas/captions.h"
#include "views/step_captions.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

// A step that cancels adapters is known by the node that they were added for.
std::string_view labelOf(const Step& step) {
  const std::string_view name = step.node->name;
  if (!name.ends_with("-LayoutOptimizer")) return name;
  return name.substr(0, name.rfind('-', name.rfind('-', name.rfind('-') - 1) - 1));
}

bool matches(const Step& step, const QString& filter) {
  const auto has = [&](std::string_view text) {
    return qt(text).contains(filter, Qt::CaseInsensitive);
  };
  return filter.isEmpty() || has(step.rule) || has(step.node->op->name) || has(step.node->name) ||
         has(moduleOf(*step.node));
}

}  // namespace

void TimelineModel::reset(std::shared_ptr<const Optimization> optimization, const QString& filter) {
  beginResetModel();
  optimization_ = std::move(optimization);
  groups_ = std::deque<Group>(1);
  if (optimization_) {
    addGroup(groups_.front(), "Input", {});
    std::size_t idle = 0;
    for (const PassReport& pass : optimization_->passes) {
      if (pass.steps() > 0 || pass.suggestion) {
        addPass(pass, filter);
      } else {
        ++idle;
      }
    }
    if (const int last = optimization_->history.size(); last > 0)
      addGroup(groups_.front(), "Result", {last, last});
    if (idle > 0)
      addGroup(groups_.front(), QString(idle == 1 ? "%1 idle pass" : "%1 idle passes").arg(idle),
               {})
          .isIdle = true;
  }
  endResetModel();
}

TimelineModel::Group& TimelineModel::addGroup(Group& parent, QString name, StepRange range) {
  Group& group = groups_.emplace_back(
      Group{&parent, static_cast<int>(parent.groups.size()), std::move(name), range});
  parent.groups.push_back(&group);
  return group;
}

void TimelineModel::addPass(const PassReport& pass, const QString& filter) {
  const History& history = optimization_->history;
  Group& passGroup = addGroup(groups_.front(), qt(pass.name), {pass.from, pass.to});
  passGroup.isIdle = pass.steps() == 0;
  for (int from = pass.from, to = from; from < pass.to; from = to) {
    const Step& first = history.step(from + 1);
    std::vector<int> steps;
    std::set<int> functions;
    for (; to < pass.to && history.step(to + 1).phase == first.phase; ++to) {
      functions.insert(history.step(to + 1).function);
      if (matches(history.step(to + 1), filter)) steps.push_back(to + 1);
    }
    if (steps.empty()) continue;
    Group& phase = addGroup(passGroup, qt(first.phase), {from, to});
    phase.steps = std::move(steps);
    if (functions.size() > 1) {
      phase.place = QString("%L1 graphs").arg(functions.size());
    } else if (first.function > 0) {
      phase.place = oneLine(history.input().functions[first.function].name);
    }
  }
}

const TimelineModel::Group* TimelineModel::groupAt(const QModelIndex& index) const {
  if (!index.isValid()) return &groups_.front();
  const auto* parent = static_cast<const Group*>(index.constInternalPointer());
  return parent->groups.empty() ? nullptr : parent->groups[index.row()];
}

StepRange TimelineModel::rangeOf(const QModelIndex& index) const {
  if (const Group* group = groupAt(index)) return group->range;
  return StepRange::step(
      static_cast<const Group*>(index.constInternalPointer())->steps[index.row()]);
}

bool TimelineModel::isIdlePass(const QModelIndex& index) const {
  return groupAt(index) && groupAt(index)->isIdle;
}

bool TimelineModel::isDullRun(const QModelIndex& index) const {
  const StepRange range = rangeOf(index);
  return range.steps() > kFewDullSteps && isDull(optimization_->history.step(range.to));
}

QModelIndex TimelineModel::indexOf(StepRange range) const {
  for (const Group& group : groups_) {
    const auto step = std::ranges::lower_bound(group.steps, range.to);
    if (range.steps() == 1 && step != group.steps.end() && *step == range.to)
      return createIndex(static_cast<int>(step - group.steps.begin()), 0, &group);
  }
  for (auto group = groups_.rbegin(); group->parent; ++group) {
    const QModelIndex index = createIndex(group->row, 0, group->parent);
    if (group->range == range && !isIdlePass(index)) return index;
  }
  return {};
}

QModelIndex TimelineModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent) ? createIndex(row, column, groupAt(parent)) : QModelIndex();
}

QModelIndex TimelineModel::parent(const QModelIndex& child) const {
  const auto* group = static_cast<const Group*>(child.constInternalPointer());
  return group && group->parent ? createIndex(group->row, 0, group->parent) : QModelIndex();
}

int TimelineModel::rowCount(const QModelIndex& parent) const {
  const Group* group = parent.column() > 0 ? nullptr : groupAt(parent);
  return group ? static_cast<int>(group->groups.size() + group->steps.size()) : 0;
}

QVariant TimelineModel::count(const QModelIndex& index, int role) const {
  const Group* group = groupAt(index);
  const StepRange range = rangeOf(index);
  const bool stops = !group && breakpoints_.stopsAt(optimization_->history.step(range.to));
  if (role == Qt::ForegroundRole)
    return stops ? theme().removed : blend(theme().muted, theme().surface, group ? 0 : 0.35);
  if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
  if (role != Qt::DisplayRole) return {};
  if (!group) return stops ? "● " : QString("#%1 ").arg(range.to);
  return range.steps() > 0 ? QString("%L1 ").arg(range.steps()) : QVariant();
}

QVariant TimelineModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  if (index.column() == Count) return count(index, role);
  const Group* group = groupAt(index);
  const StepRange range = rangeOf(index);
  if (group) {
    if (role == Qt::ForegroundRole && group->isIdle) return theme().muted;
    if (role == Qt::FontRole && !group->isIdle && !group->parent->parent)
      return uiFont(13, QFont::DemiBold);
    if (role == kPlaceRole) return group->place;
    if (role == Qt::ToolTipRole && !group->place.isEmpty())
      return tooltip("In " + group->place.toStdString());
    return role == Qt::DisplayRole ? group->name : QVariant();
  }
  const Step& step = optimization_->history.step(range.to);
  if (role == Qt::DisplayRole) return oneLine(whatItDoes(step));
  if (role == kPlaceRole) return oneLine(shortName(labelOf(step), *step.node));
  if (role == Qt::ToolTipRole) return tooltip(step.why);
  return {};
}

}  // namespace grapnel
