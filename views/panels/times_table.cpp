#include "views/panels/times_table.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QStyledItemDelegate>
#include <QTreeWidget>

#include "core/analysis/units.h"
#include "views/panels/muted_label.h"
#include "views/panels/time_rows.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

struct TimesColumn {
  enum : std::uint8_t { Name, Detail, Time, Share };
};
enum Grouping : std::uint8_t { ByBlock, ByNode, ByOp };

// Makes its cells only when they are shown.
class TimeItem : public QTreeWidgetItem {
 public:
  TimeItem(TimeRow row, double total) : row_(std::move(row)), total_(total) {}

  static const TimeItem& of(const QTreeWidgetItem* item) {
    return *static_cast<const TimeItem*>(item);
  }
  const TimeRow& row() const { return row_; }
  double share() const { return total_ > 0 ? row_.milliseconds / total_ : 0; }

  QVariant data(int column, int role) const override {
    if (role == Qt::DisplayRole) return oneLine(textOf(column));
    if (role == Qt::ToolTipRole && column < TimesColumn::Time) return tooltip(textOf(column));
    if (role == Qt::ForegroundRole && column == TimesColumn::Detail) return theme().muted;
    if (role == Qt::TextAlignmentRole && column >= TimesColumn::Time)
      return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    return role == Qt::UserRole ? share() : QVariant();
  }

  bool operator<(const QTreeWidgetItem& other) const override {
    const int column = treeWidget()->sortColumn();
    return column < TimesColumn::Time ? textOf(column) < of(&other).textOf(column)
                                      : row_.milliseconds < of(&other).row_.milliseconds;
  }

 private:
  std::string textOf(int column) const {
    if (column < TimesColumn::Time) return column == TimesColumn::Name ? row_.name : row_.detail;
    return column == TimesColumn::Time ? formatMilliseconds(row_.milliseconds)
                                       : formatShare(row_.milliseconds, total_);
  }

  TimeRow row_;
  double total_;
};

class ShareBar : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    constexpr int kRoomForText = 50;
    QStyledItemDelegate::paint(painter, option, index);
    QRectF bar = option.rect.adjusted(10, 6, -kRoomForText, -6);
    bar.setWidth(std::max(1.0, bar.width() * index.data(Qt::UserRole).toDouble()));
    painter->fillRect(bar, blend(theme().accent, theme().surface, 0.25));
  }
};

Selection nodesUnder(const QTreeWidgetItem* top) {
  Selection nodes;
  for (std::vector<const QTreeWidgetItem*> pending{top}; !pending.empty();) {
    const QTreeWidgetItem* item = pending.back();
    pending.pop_back();
    if (const auto node = TimeItem::of(item).row().node) nodes.insert(*node);
    for (int i = 0; i < item->childCount(); ++i) pending.push_back(item->child(i));
  }
  return nodes;
}

// Null if there is none.
QTreeWidgetItem* innermostOver(QTreeWidgetItem* one, const QTreeWidgetItem* other) {
  for (; one; one = one->parent())
    for (const QTreeWidgetItem* above = other; above; above = above->parent())
      if (above == one) return one;
  return nullptr;
}

}  // namespace

TimesTable::TimesTable(QWidget* parent)
    : QWidget(parent), mode_(new QComboBox), note_(mutedLabel()), tree_(new QTreeWidget) {
  auto* run = new QPushButton("Time the model");
  run->setObjectName("runProfile");
  mode_->setObjectName("timesBy");
  mode_->setAccessibleName("Sum up the times");
  mode_->addItems({"By block", "By node", "By op"});
  note_->setObjectName("timesNote");
  tree_->setObjectName("times");
  tree_->setHeaderLabels({"Name", "Ops", "Time", "Share"});
  tree_->setUniformRowHeights(true);
  tree_->setIndentation(14);
  tree_->setTextElideMode(Qt::ElideMiddle);
  tree_->setItemDelegateForColumn(TimesColumn::Share, new ShareBar(tree_));
  tree_->setSortingEnabled(true);
  tree_->sortByColumn(TimesColumn::Time, Qt::DescendingOrder);
  QHeaderView& header = *tree_->header();
  header.setStretchLastSection(false);
  for (const int column : {TimesColumn::Name, TimesColumn::Detail})
    header.setSectionResizeMode(column, QHeaderView::Stretch);
  for (const auto& [column, width] :
       {std::pair(TimesColumn::Time, 84), {TimesColumn::Share, 150}}) {
    header.resizeSection(column, width);
    tree_->headerItem()->setTextAlignment(column, Qt::AlignCenter);
    tree_->headerItem()->setData(column, Qt::InitialSortOrderRole, Qt::DescendingOrder);
  }

  auto* bar = new QHBoxLayout;
  bar->setContentsMargins(8, 4, 8, 0);
  bar->addWidget(run);
  bar->addWidget(note_, 1);
  bar->addWidget(mode_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addLayout(bar);
  layout->addWidget(tree_);

  connect(run, &QPushButton::clicked, this, &TimesTable::profileRequested);
  connect(mode_, &QComboBox::currentIndexChanged, this, &TimesTable::refill);
  connect(tree_, &QTreeWidget::itemSelectionChanged, this, &TimesTable::choose);
  clear();
}

void TimesTable::setProfile(std::shared_ptr<const Profile> profile, const Model& profiled) {
  profile_ = std::move(profile);
  model_ = profiled;
  mode_->setEnabled(profile_ != nullptr);
  std::string note = "Runs the model, and shows which of its blocks take the time.";
  if (profile_) {
    note = profile_->contended ? "The machine was busy: these times cannot be trusted. " : "";
    note += "One run takes " + formatMilliseconds(profile_->milliseconds) + ".";
    for (const std::string& sentence : profile_->notes) note += " " + sentence;
  }
  // Each open input adds a sentence, and many would leave the table no room.
  constexpr qsizetype kLongestNote = 300;
  const QString whole = oneLine(note);
  note_->setText(whole.size() > kLongestNote ? whole.first(kLongestNote) + "…" : whole);
  note_->setToolTip(tooltip(note));
  refill();
}

void TimesTable::refill() {
  // A block that takes most of the time says little until it is opened.
  constexpr double kShareToOpen = 0.5;
  const QSignalBlocker quiet(tree_);
  rowOfNode_.clear();
  tree_->clear();
  if (!profile_) return;
  const int mode = mode_->currentIndex();
  std::vector<TimeRow> rows = mode == ByBlock ? timesByBlock(*profile_, model_)
                              : mode == ByOp  ? timesByOp(*profile_)
                                              : timesByNode(*profile_);
  double total = 0;
  for (const Profile::Entry& entry : profile_->nodes) total += entry.milliseconds;

  std::vector<TimeItem*> items;
  QList<QTreeWidgetItem*> tops;
  for (TimeRow& row : rows) {
    TimeItem* item = items.emplace_back(new TimeItem(std::move(row), total));
    if (const auto node = item->row().node) rowOfNode_[*node] = item;
    const int parent = item->row().parent;
    parent < 0 ? tops.append(item) : items[parent]->addChild(item);
  }
  tree_->setRootIsDecorated(mode != ByNode);
  tree_->setSortingEnabled(false);
  tree_->addTopLevelItems(tops);
  tree_->setSortingEnabled(true);
  for (TimeItem* item : items)
    if (mode == ByBlock && item->share() > kShareToOpen) item->setExpanded(true);
  showSelection();
}

void TimesTable::setSelection(const Selection& selection) {
  if (selection == selection_) return;
  selection_ = selection;
  showSelection();
}

void TimesTable::showSelection() {
  QTreeWidgetItem* common = nullptr;
  for (const NodeId id : selection_) {
    const auto row = rowOfNode_.find(id);
    if (row == rowOfNode_.end()) continue;
    common = common ? innermostOver(common, row->second) : row->second;
    if (!common) break;
  }
  const QSignalBlocker quiet(tree_);
  tree_->setCurrentItem(common);
  if (common) tree_->scrollToItem(common);
}

void TimesTable::choose() {
  const QTreeWidgetItem* item = tree_->selectedItems().value(0);
  if (!item) return;
  selection_ = nodesUnder(item);
  emit chosen(Selection(selection_));
}

}  // namespace grapnel
