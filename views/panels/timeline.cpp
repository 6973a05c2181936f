#include "views/panels/timeline.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QVBoxLayout>

namespace grapnel {

Timeline::Timeline(const Breakpoints& breakpoints, QWidget* parent)
    : QWidget(parent), model_(breakpoints), filter_(new QLineEdit), tree_(new QTreeView) {
  filter_->setPlaceholderText("Filter steps");
  filter_->setClearButtonEnabled(true);
  tree_->setModel(&model_);
  tree_->setHeaderHidden(true);
  tree_->setSelectionMode(QAbstractItemView::ContiguousSelection);
  tree_->setUniformRowHeights(true);
  tree_->setIndentation(12);
  tree_->setTextElideMode(Qt::ElideMiddle);
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(TimelineModel::Name, QHeaderView::Stretch);

  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(6, 6, 4, 0);
  layout->addWidget(filter_);
  layout->addWidget(tree_);

  connect(filter_, &QLineEdit::textChanged, this, &Timeline::rebuild);
  connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
    if (const auto range = selected(); range && !following_) emit rangeRequested(*range);
  });
}

// From the first selected row to the last.
std::optional<StepRange> Timeline::selected() const {
  std::optional<StepRange> whole;
  for (const QItemSelectionRange& rows : tree_->selectionModel()->selection()) {
    for (const QModelIndex index : {rows.topLeft(), rows.bottomRight()}) {
      // The page of the input says why a pass is idle.
      const StepRange part = model_.isIdlePass(index) ? StepRange() : model_.rangeOf(index);
      whole =
          whole ? StepRange{std::min(whole->from, part.from), std::max(whole->to, part.to)} : part;
    }
  }
  return whole;
}

void Timeline::redraw() { tree_->viewport()->update(); }

void Timeline::setOptimization(std::shared_ptr<const Optimization> optimization) {
  optimization_ = std::move(optimization);
  range_ = {};
  rebuild();
}

void Timeline::rebuild() {
  constexpr int kStepsThatFit = 30;
  const QScopedValueRollback guard(following_, true);
  model_.reset(optimization_, filter_->text());
  if (!optimization_) return;
  const int steps = optimization_->history.size();
  tree_->header()->resizeSection(TimelineModel::Count,
                                 fontMetrics().horizontalAdvance(QString("#%L1   ").arg(steps)));
  tree_->expandToDepth(steps <= kStepsThatFit || !filter_->text().isEmpty() ? 1 : 0);
  setRange(range_);
}

void Timeline::setRange(StepRange range) {
  range_ = range;
  // The row that the user chose stays chosen, also where another stands for the same steps.
  if (selected() == range) return;
  const QScopedValueRollback guard(following_, true);
  tree_->selectionModel()->setCurrentIndex(
      model_.indexOf(range), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

}  // namespace grapnel
