#pragma once

#include <QAbstractItemModel>
#include <deque>
#include <memory>

#include "views/breakpoints.h"
#include "views/step_range.h"

namespace grapnel {

// The input, then a tree of pass, phase and step, then the result. Idle passes share a last row.
class TimelineModel : public QAbstractItemModel {
  Q_OBJECT

 public:
  enum Column : std::uint8_t { Name, Count, kColumns };
  // Gives the name of the place where a step is taken.
  static constexpr int kPlaceRole = Qt::UserRole;

  explicit TimelineModel(const Breakpoints& breakpoints) : breakpoints_(breakpoints) {}

  // Keeps the steps whose rule, op or node has `filter` in its name.
  void reset(std::shared_ptr<const Optimization> optimization, const QString& filter);

  StepRange rangeOf(const QModelIndex& index) const;
  // The deepest row that stands for the range; invalid if the filter hides it.
  QModelIndex indexOf(StepRange range) const;
  bool isIdlePass(const QModelIndex& index) const;
  // Whether it holds more dull steps than anyone would read.
  bool isDullRun(const QModelIndex& index) const;

  QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& /*parent*/ = {}) const override { return kColumns; }
  QVariant data(const QModelIndex& index, int role) const override;

 private:
  // An index points to its parent's group, so steps need no object each.
  struct Group {
    const Group* parent = nullptr;
    int row = 0;
    QString name;
    StepRange range;
    std::vector<Group*> groups;
    std::vector<int> steps;
    // Where a phase works, unless that is only the main graph.
    QString place;
    bool isIdle = false;
  };

  Group& addGroup(Group& parent, QString name, StepRange range);
  void addPass(const PassReport& pass, const QString& filter);
  QVariant count(const QModelIndex& index, int role) const;
  // Null for a step.
  const Group* groupAt(const QModelIndex& index) const;

  const Breakpoints& breakpoints_;
  std::shared_ptr<const Optimization> optimization_;
  std::deque<Group> groups_{1};
};

}  // namespace grapnel
