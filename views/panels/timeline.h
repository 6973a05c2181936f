#pragma once

#include <QLineEdit>
#include <QTreeView>

#include "views/panels/timeline_model.h"

namespace grapnel {

// The list of steps, with its filter.
class Timeline : public QWidget {
  Q_OBJECT

 public:
  explicit Timeline(const Breakpoints& breakpoints, QWidget* parent = nullptr);

  void setOptimization(std::shared_ptr<const Optimization> optimization);
  void setRange(StepRange range);
  // To be called when the breakpoints have changed.
  void redraw();

 signals:
  void rangeRequested(grapnel::StepRange range);

 private:
  std::optional<StepRange> selected() const;
  void rebuild();

  std::shared_ptr<const Optimization> optimization_;
  StepRange range_;
  bool following_ = false;
  TimelineModel model_;
  QLineEdit* filter_;
  QTreeView* tree_;
};

}  // namespace grapnel
