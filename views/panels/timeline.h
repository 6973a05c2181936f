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
  void setStretch(Stretch stretch);
  // To be called when the breakpoints have changed.
  void redraw();

 signals:
  void stretchRequested(grapnel::Stretch stretch);

 private:
  std::optional<Stretch> selected() const;
  void rebuild();

  std::shared_ptr<const Optimization> optimization_;
  Stretch stretch_;
  bool following_ = false;
  TimelineModel model_;
  QLineEdit* filter_;
  QTreeView* tree_;
};

}  // namespace grapnel
