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
    if (const auto stretch = selected(); stretch && !following_) emit stretchRequested(*stretch);
  });
}

// From the first selected row to the last.
std::optional<Stretch> Timeline::selected() const {
  std::optional<Stretch> whole;
  for (const QItemSelectionRange& range : tree_->selectionModel()->selection()) {
    for (const QModelIndex index : {range.topLeft(), range.bottomRight()}) {
      // The page of the input says why a pass is idle.
      const Stretch part = model_.isIdlePass(index) ? Stretch() : model_.stretchOf(index);
      whole =
          whole ? Stretch{std::min(whole->from, part.from), std::max(whole->to, part.to)} : part;
    }
  }
  return whole;
}

void Timeline::redraw() { tree_->viewport()->update(); }

void Timeline::setOptimization(std::shared_ptr<const Optimization> optimization) {
  optimization_ = std::move(optimization);
  stretch_ = {};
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
  setStretch(stretch_);
}

void Timeline::setStretch(Stretch stretch) {
  stretch_ = stretch;
  // The row that the user chose stays chosen, also where another stands for the same steps.
  if (selected() == stretch) return;
  const QScopedValueRollback guard(following_, true);
  tree_->selectionModel()->setCurrentIndex(
      model_.indexOf(stretch), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

}  // namespace grapnel
