#include "views/panels/timeline.h"

#include <QHeaderView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

#include "views/theme.h"

namespace grapnel {
namespace {

// The usual delegate goes through the style sheet and a text layout for each cell, which would take
// a quarter of a step's time.
class PlainCell : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    QStyleOptionViewItem cell = option;
    initStyleOption(&cell, index);
    if (cell.state.testFlag(QStyle::State_Selected))
      painter->fillRect(cell.rect, cell.palette.highlight());
    const QRect room = cell.rect.adjusted(3, 0, -3, 0);
    const QString place = index.data(TimelineModel::kPlaceRole).toString();
    // Where there is no room for both, a row like the one above gives only its place.
    const bool repeats =
        !place.isEmpty() && index.siblingAtRow(index.row() - 1).data() == cell.text &&
        cell.fontMetrics.horizontalAdvance(cell.text + "  " + place) > room.width();
    const QString text =
        repeats ? "″" : cell.fontMetrics.elidedText(cell.text, cell.textElideMode, room.width());
    const int indent = cell.displayAlignment.testFlag(Qt::AlignRight)
                           ? room.width() - cell.fontMetrics.horizontalAdvance(text)
                           : 0;
    painter->setFont(cell.font);
    painter->setPen(cell.palette.color(QPalette::Text));
    const int baseline =
        room.top() + (room.height() - cell.fontMetrics.height()) / 2 + cell.fontMetrics.ascent();
    painter->drawText(room.left() + indent, baseline, text);

    constexpr int kLeastPlace = 36;
    const int taken = cell.fontMetrics.horizontalAdvance(text + "  ");
    if (room.width() - taken < kLeastPlace) return;
    painter->setPen(theme().muted);
    painter->drawText(room.left() + taken, baseline,
                      cell.fontMetrics.elidedText(place, Qt::ElideLeft, room.width() - taken));
  }
};

}  // namespace

Timeline::Timeline(const Breakpoints& breakpoints, QWidget* parent)
    : QWidget(parent), model_(breakpoints), filter_(new QLineEdit), tree_(new QTreeView) {
  filter_->setPlaceholderText("Filter steps");
  filter_->setClearButtonEnabled(true);
  tree_->setModel(&model_);
  tree_->setItemDelegate(new PlainCell(tree_));
  tree_->setHeaderHidden(true);
  tree_->setSelectionMode(QAbstractItemView::ContiguousSelection);
  tree_->setUniformRowHeights(true);
  tree_->setIndentation(10);
  tree_->setTextElideMode(Qt::ElideRight);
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
                                 fontMetrics().horizontalAdvance(QString("#%L1    ").arg(steps)));
  tree_->expandToDepth(steps <= kStepsThatFit || !filter_->text().isEmpty() ? 1 : 0);
  for (int row = 0; row < model_.rowCount() && filter_->text().isEmpty(); ++row)
    if (const QModelIndex pass = model_.index(row, 0); model_.isDullRun(pass))
      tree_->collapse(pass);
  setRange(range_);
}

void Timeline::setRange(StepRange range) {
  range_ = range;
  // The row that the user chose stays chosen, also where another stands for the same steps.
  if (selected() == range) return;
  const QScopedValueRollback guard(following_, true);
  QModelIndex row = model_.indexOf(range);
  for (QModelIndex above = row.parent(); above.isValid(); above = above.parent())
    if (model_.isDullRun(above) && !tree_->isExpanded(above)) row = above;
  // By half a page, so that the list keeps still for the next steps.
  if (!tree_->viewport()->rect().contains(tree_->visualRect(row)))
    tree_->scrollTo(row, QAbstractItemView::PositionAtCenter);
  tree_->selectionModel()->setCurrentIndex(
      row, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

}  // namespace grapnel
