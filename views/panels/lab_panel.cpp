#include "views/panels/lab_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTreeView>

#include "core/analysis/units.h"
#include "passes/tools/lab/lab.h"
#include "views/panels/lab_charts.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

namespace {

struct LabColumn {
  enum : std::uint8_t { Name, Time, Bar, Transposes, Fault, Remark };
};
constexpr int kRight = Qt::AlignRight | Qt::AlignVCenter;
constexpr int kLeft = Qt::AlignLeft | Qt::AlignVCenter;

QString textOf(const LabReport& report, const VariantResult& result, int column) {
  if (column == LabColumn::Name) return oneLine(result.variant.name);
  if (column == LabColumn::Remark) return "   " + oneLine(remarkOn(report, result));
  if (column == LabColumn::Transposes && result.transposes > 0)
    return QString("%L1 · %2").arg(result.transposes).arg(qt(formatBytes(result.bytesTransposed)));
  if (!result.untimed.empty()) return {};
  if (column == LabColumn::Fault)
    return result.error == 0 ? "0" : QString::number(result.error, 'e', 0);
  return column == LabColumn::Time ? qt(formatTiming(result.timing)) : "";
}

QVariant nodeCell(const NodeTime& node, int column, int role) {
  if (role == Qt::TextAlignmentRole) return column == 2 ? kRight : kLeft;
  if (role == Qt::ToolTipRole) return tooltip(node.node);
  if (role != Qt::DisplayRole) return {};
  if (column == 2) return qt(formatMilliseconds(node.milliseconds));
  return column == 0 ? oneLine(node.op) : (node.device == Device::Cuda ? "GPU" : "CPU");
}

}  // namespace

LabPanel::LabPanel(QWidget* parent)
    : QWidget(parent),
      run_(new QPushButton),
      sweep_(new QPushButton("Sweep")),
      inputs_(new QComboBox),
      batch_(new QSpinBox),
      apply_(new QPushButton),
      export_(new QPushButton("Export…")),
      verdict_(new QLabel),
      table_(new QTreeView),
      breakdown_(new QTreeView),
      chart_(new SweepChart) {
  constexpr int kLargestBatch = 4096;
  sweep_->setObjectName("sweep");
  sweep_->setToolTip("Runs them at batch sizes from 1 up to the one that is set, or to 8");
  inputs_->setObjectName("labInputs");
  inputs_->setAccessibleName("Inputs");
  inputs_->addItems({"Random inputs", "Inputs from upstream", "Inputs from .npy files"});
  batch_->setObjectName("labBatch");
  batch_->setRange(0, kLargestBatch);
  batch_->setPrefix("batch ");
  batch_->setSpecialValueText("own batch");
  apply_->setObjectName("apply");
  verdict_->setObjectName("verdict");
  verdict_->setTextFormat(Qt::PlainText);
  verdict_->setWordWrap(true);
  verdict_->setContentsMargins(8, 0, 8, 0);
  table_->setObjectName("variants");
  table_->setModel(&variants_);
  table_->setItemDelegateForColumn(LabColumn::Bar, new BarDelegate(this));
  breakdown_->setObjectName("breakdown");
  breakdown_->setModel(&nodes_);
  arrange();

  connect(run_, &QPushButton::clicked, this, [this] { emit runRequested(false); });
  connect(sweep_, &QPushButton::clicked, this, [this] { emit runRequested(true); });
  connect(apply_, &QPushButton::clicked, this,
          [this] { emit applyRequested(report_.results[current_].variant); });
  connect(export_, &QPushButton::clicked, this, &LabPanel::exportRequested);
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this](const QModelIndex& index) { showVariant(index.row()); });
  // Only the first variant's nodes are those on the canvas.
  connect(breakdown_, &QTreeView::activated, this, [this](const QModelIndex& index) {
    if (current_ == 0) emit nodeChosen(report_.results[0].nodes[index.row()].id);
  });
  setSelectionCount(0);
  setReports({});
}

void LabPanel::arrange() {
  auto* controls = new QHBoxLayout;
  controls->setContentsMargins(8, 4, 8, 0);
  for (QWidget* widget : std::initializer_list<QWidget*>{run_, sweep_, inputs_, batch_})
    controls->addWidget(widget);
  controls->addStretch();
  controls->addWidget(apply_);
  controls->addWidget(export_);
  for (QTreeView* view : {table_, breakdown_}) {
    view->setRootIsDecorated(false);
    view->setUniformRowHeights(true);
    view->setMinimumSize(120, 60);
  }
  breakdown_->header()->setStretchLastSection(false);
  auto* tables = new QHBoxLayout;
  tables->setSpacing(1);
  tables->addWidget(table_, 7);
  tables->addWidget(breakdown_, 3);
  tables->addWidget(chart_, 3);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(4);
  column->addLayout(controls);
  column->addWidget(verdict_);
  column->addLayout(tables, 1);
}

LabPanel::Inputs LabPanel::inputs() const { return static_cast<Inputs>(inputs_->currentIndex()); }

std::optional<std::int64_t> LabPanel::batch() const {
  return batch_->value() > 0 ? std::optional<std::int64_t>(batch_->value()) : std::nullopt;
}

void LabPanel::setSelectionCount(std::size_t count) {
  run_->setText(count == 0 ? "Run the whole model" : "Run " + qt(counted(count, "node")));
}

void LabPanel::setReports(const std::vector<LabReport>& reports) {
  variants_.reset({}, 0, nullptr);
  nodes_.reset({}, 0, nullptr);
  report_ = reports.empty() ? LabReport() : reports.back();
  for (VariantResult& result : report_.results)
    std::ranges::stable_sort(result.nodes, std::greater(), &NodeTime::milliseconds);
  chart_->setReports(reports);
  chart_->setVisible(reports.size() > 1);
  breakdown_->setVisible(reports.size() <= 1);
  export_->setEnabled(!reports.empty());
  verdict_->setText(
      reports.empty()
          ? "Select nodes or a group and press L, to learn which of their forms is fastest."
          : QString("At batch %1. ").arg(report_.batch) + oneLine(report_.verdict));
  showVariant(-1);
  if (report_.results.empty()) return;
  variants_.reset({"Variant", "Time", "", "Transposes", "Error", ""},
                  static_cast<int>(report_.results.size()),
                  [this](int row, int column, int role) { return variantCell(row, column, role); });
  for (const int column :
       {LabColumn::Name, LabColumn::Time, LabColumn::Transposes, LabColumn::Fault})
    table_->resizeColumnToContents(column);
  table_->setColumnWidth(LabColumn::Bar, width() / 7);
  const auto best = std::ranges::find(report_.results, true, &VariantResult::best);
  table_->setCurrentIndex(variants_.index(
      best == report_.results.end() ? 0 : static_cast<int>(best - report_.results.begin()), 0));
}

QVariant LabPanel::variantCell(int row, int column, int role) const {
  const VariantResult& result = report_.results[row];
  const auto share = [this](double milliseconds) {
    double most = 0;
    for (const VariantResult& other : report_.results) most = std::max(most, other.timing.medianMs);
    return most > 0 ? milliseconds / most : 0;
  };
  switch (role) {
    case Qt::DisplayRole: return textOf(report_, result, column);
    case Qt::TextAlignmentRole:
      return column == LabColumn::Name || column == LabColumn::Remark ? kLeft : kRight;
    case Qt::ForegroundRole:
      return result.untimed.empty() && result.unfit.empty() ? theme().text : theme().muted;
    case Qt::FontRole: return fontOfWeight(result.best ? QFont::DemiBold : QFont::Normal);
    case Qt::ToolTipRole:
      return tooltip(column == LabColumn::Bar
                         ? formatMilliseconds(result.borderMs) +
                               " of it, in orange, goes to transposes at the border"
                         : remarkOn(report_, result));
    case BarDelegate::Length: return share(result.timing.medianMs);
    case BarDelegate::Spread: return share(result.timing.spreadMs);
    case BarDelegate::Border: return share(std::min(result.borderMs, result.timing.medianMs));
    case BarDelegate::Best: return result.best;
    default: return {};
  }
}

void LabPanel::showVariant(int row) {
  const VariantResult* result = row >= 0 ? &report_.results[row] : nullptr;
  const bool applies = result && result->canBeApplied();
  apply_->setEnabled(applies);
  apply_->setText(applies ? "Apply: " + oneLine(result->variant.name).replace('&', "&&") : "Apply");
  if (!result) return;
  current_ = row;
  chart_->setCurrent(row);
  nodes_.reset({"Op", "On", "Time"}, static_cast<int>(result->nodes.size()),
               [result](int node, int column, int role) {
                 return nodeCell(result->nodes[node], column, role);
               });
  breakdown_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  breakdown_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
}

}  // namespace grapnel
