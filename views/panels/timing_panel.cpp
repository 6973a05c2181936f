#include "views/panels/timing_panel.h"

#include <QHBoxLayout>
#include <QHeaderView>
#include <algorithm>

#include "core/analysis/units.h"
#include "views/panels/muted_label.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

struct TimingColumn {
  enum : std::uint8_t {
    Name,
    Size,
    Mode,
    Backend,
    LastTime,
    LastSpeed,
    FirstTime,
    FirstSpeed,
    Fault
  };
};

QString timeOf(const BenchRow* row) {
  return row ? qt(formatTiming(row->measurement.timing)) : "–";
}

QString speedOf(const BenchRow* row) {
  if (!row) return "–";
  const Measurement& measured = row->measurement;
  return QString::number(measured.gigabytesPerSecond, 'f', 1) +
         (measured.trusted ? " GB/s" : " GB/s ?");
}

QString explainSpeed(const BenchRow* row) {
  if (!row) return {};
  if (!row->measurement.trusted) return "The machine was too busy to tell. Time it again.";
  return QString("%1% as fast as a plain copy, or %2% if each reading of the input counts")
      .arg(100 * row->measurement.shareOfCopy, 0, 'f', 0)
      .arg(100 * row->measurement.shareOfFloor, 0, 'f', 0);
}

bool beats(const BenchRow* row, const BenchRow* other) {
  return row && other && beats(row->measurement.timing, other->measurement.timing);
}

}  // namespace

TimingPanel::TimingPanel(QWidget* parent)
    : QWidget(parent),
      run_(new QPushButton),
      device_(new QComboBox),
      cold_(new QCheckBox("Cold cache")),
      note_(mutedLabel()),
      export_(new QPushButton("Export…")),
      table_(new QTreeView) {
  run_->setObjectName("runTiming");
  device_->setObjectName("device");
  device_->addItems({"CPU", "CUDA"});
  table_->setModel(&model_);
  table_->setRootIsDecorated(false);
  table_->setUniformRowHeights(true);
  table_->setTextElideMode(Qt::ElideMiddle);
  table_->header()->setStretchLastSection(false);

  auto* controls = new QHBoxLayout;
  controls->setContentsMargins(8, 4, 8, 0);
  for (QWidget* widget : std::initializer_list<QWidget*>{run_, device_, cold_, note_, export_})
    controls->addWidget(widget, widget == note_ ? 1 : 0);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addLayout(controls);
  layout->addWidget(table_);

  connect(run_, &QPushButton::clicked, this, &TimingPanel::timingRequested);
  connect(export_, &QPushButton::clicked, this, &TimingPanel::exportRequested);
  connect(table_, &QTreeView::activated, this, [this](const QModelIndex& index) {
    const Pair& pair = pairs_[index.row()];
    emit nodeChosen((pair.channelsLast ? pair.channelsLast : pair.channelsFirst)->id);
  });
  setReport(nullptr);
}

BenchOptions TimingPanel::options() const {
  return {.device = device_->currentIndex() == 0 ? Device::Cpu : Device::Cuda,
          .cold = cold_->isChecked()};
}

void TimingPanel::setSelectionCount(std::optional<std::size_t> selected) {
  const std::size_t count = selected.value_or(inGraph_);
  run_->setEnabled(count > 0);
  if (count == 0) return run_->setText(selected ? "No norm selected" : "No norm in this graph");
  run_->setText("Time " + qt(counted(count, selected ? "selected norm" : "norm")));
}

void TimingPanel::setReport(const std::shared_ptr<const BenchReport>& report) {
  model_.reset({}, 0, nullptr);
  report_ = report;
  pairs_.clear();
  export_->setEnabled(report && !report->rows.empty());
  if (!report) return note_->setText("Select nodes to time only the norms among them.");

  std::map<std::tuple<NodeId, NormMode, std::string>, std::size_t> places;
  for (const BenchRow* previous = nullptr; const BenchRow& row : report->rows) {
    const auto [place, isNew] =
        places.try_emplace({row.id, row.trial.mode, row.measurement.backend}, pairs_.size());
    if (isNew) pairs_.push_back({.opensNode = !previous || previous->id != row.id});
    Pair& pair = pairs_[place->second];
    (row.trial.layout == Layout::ChannelsLast ? pair.channelsLast : pair.channelsFirst) = &row;
    previous = &row;
  }
  model_.reset({"Node", "Shape", "Work", "Kernel", "NHWC", "Speed", "NCHW", "Speed", "Error"},
               static_cast<int>(pairs_.size()),
               [this](int row, int column, int role) { return cell(row, column, role); });
  table_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table_->header()->setSectionResizeMode(TimingColumn::Name, QHeaderView::Stretch);

  std::string note = report->machine + (report->options.cold ? ", cold cache" : ", warm cache");
  if (!report->untimed.empty())
    note = counted(report->untimed.size(), "node") + " left out. " + report->untimed.front();
  if (const std::string warning = warningOn(*report); !warning.empty()) note = warning + " " + note;
  note_->setText(oneLine(note));
  note_->setToolTip(tooltip(note));
}

QVariant TimingPanel::cell(int row, int column, int role) const {
  const auto [last, first, opensNode] = pairs_[row];
  const BenchRow& any = last ? *last : *first;
  const std::string& backend = any.measurement.backend;
  const bool peer = backend == "onednn";
  if (role == Qt::TextAlignmentRole)
    return static_cast<int>((column >= TimingColumn::LastTime ? Qt::AlignRight : Qt::AlignLeft) |
                            Qt::AlignVCenter);
  if (role == Qt::ForegroundRole) return peer ? theme().muted : theme().text;
  if (role == Qt::FontRole && !peer &&
      ((column == TimingColumn::LastTime && beats(last, first)) ||
       (column == TimingColumn::FirstTime && beats(first, last))))
    return fontOfWeight(QFont::Bold);
  if (role == Qt::ToolTipRole && column == TimingColumn::Fault)
    return "The largest relative difference from a float64 reference";
  if (role == Qt::ToolTipRole && column == TimingColumn::LastSpeed) return explainSpeed(last);
  if (role == Qt::ToolTipRole && column == TimingColumn::FirstSpeed) return explainSpeed(first);
  if (role == Qt::ToolTipRole && backend == "cuda")
    return tooltip("Transfers take " + formatMilliseconds(any.measurement.transferMs) + " more");
  if (role == Qt::ToolTipRole && column == TimingColumn::Name) return tooltip(any.node);
  return role == Qt::DisplayRole ? text(pairs_[row], column) : QVariant();
}

QString TimingPanel::text(const Pair& pair, int column) const {
  const auto [last, first, opensNode] = pair;
  const BenchRow& any = last ? *last : *first;
  const std::string& backend = any.measurement.backend;
  const bool peer = backend == "onednn";
  switch (column) {
    case TimingColumn::Name: return opensNode ? oneLine(any.node) : "";
    case TimingColumn::Size:
      return opensNode ? qt(toString(any.trial.dims)) + " " + qt(toString(any.trial.dtype)) : "";
    case TimingColumn::Mode: return peer ? "" : qt(any.trial.describe());
    case TimingColumn::Backend:
      return peer ? qt(report_->peer) : "Grapnel " + qt(backend).toUpper();
    case TimingColumn::LastTime: return timeOf(last);
    case TimingColumn::LastSpeed: return speedOf(last);
    case TimingColumn::FirstTime: return timeOf(first);
    case TimingColumn::FirstSpeed: return speedOf(first);
    default:
      return QString::number(std::max(any.measurement.error, first ? first->measurement.error : 0),
                             'e', 0);
  }
}

}  // namespace grapnel
