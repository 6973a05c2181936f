#include "views/panels/accuracy_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

#include "core/analysis/module_sums.h"
#include "core/verify/accuracy.h"
#include "views/panels/muted_label.h"
#include "views/panels/precision_chart.h"
#include "views/text.h"

namespace grapnel {
namespace {

enum class AccuracyRows : std::uint8_t { ByNode, ByModule, ByOutput };
constexpr int kAddedColumn = 2;

class AccuracyItem : public QTreeWidgetItem {
 public:
  // With a negative `added`, it is an output.
  AccuracyItem(const std::string& name, const Closeness& closeness, double added, Selection nodes)
      : nodes(std::move(nodes)),
        figures_{0,
                 closeness.error(),
                 added,
                 closeness.cosine(),
                 closeness.decibels(),
                 closeness.rows > 0 && added < 0
                     ? static_cast<double>(closeness.agreeingRows) / closeness.rows
                     : -1} {
    const QStringList texts{
        oneLine(name),
        qt(formatError(figures_[1])),
        added < 0 ? "" : qt(formatError(added)),
        QString::number(figures_[3], 'f', 4),
        std::isinf(figures_[4]) ? "" : QString::number(figures_[4], 'f', 1) + " dB",
        figures_[5] < 0 ? "" : qt(formatShare(figures_[5], 1))};
    for (int column = 0; column < texts.size(); ++column) {
      setText(column, texts[column]);
      if (column > 0) setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
  }

  bool operator<(const QTreeWidgetItem& other) const override {
    const int column = treeWidget()->sortColumn();
    return column == 0
               ? text(0) < other.text(0)
               : figures_.at(column) < static_cast<const AccuracyItem&>(other).figures_.at(column);
  }

  const Selection nodes;

 private:
  std::array<double, 6> figures_;
};

// A module has the error of its last tensor, and errors add up in their squares.
QList<QTreeWidgetItem*> modulesOf(const Accuracy& accuracy) {
  std::map<std::string, std::vector<const TensorAccuracy*>> modules;
  for (const TensorAccuracy& tensor : accuracy.tensors)
    modules[blockOf(*tensor.node)].push_back(&tensor);
  QList<QTreeWidgetItem*> items;
  for (const auto& [name, tensors] : modules) {
    double squares = 0;
    Selection nodes;
    for (const TensorAccuracy* tensor : tensors) {
      squares += tensor->added * tensor->added;
      nodes.insert(tensor->node->id);
    }
    items << new AccuracyItem(name.empty() ? "the model itself" : name, *tensors.back(),
                              std::sqrt(squares), nodes);
  }
  return items;
}

}  // namespace

AccuracyPanel::AccuracyPanel(QWidget* parent)
    : QWidget(parent),
      mode_(new QComboBox),
      note_(mutedLabel()),
      tree_(new QTreeWidget),
      chart_(new PrecisionChart) {
  auto* bar = new QHBoxLayout;
  bar->setContentsMargins(8, 4, 8, 0);
  for (const auto& [text, name, signal] :
       {std::tuple{"Measure", "measureAccuracy", &AccuracyPanel::measureRequested},
        {"Compare the precisions", "comparePrecisions", &AccuracyPanel::comparisonRequested},
        {"Samples…", "chooseSamples", &AccuracyPanel::samplesRequested}}) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, signal);
    bar->addWidget(button);
  }
  bar->addWidget(note_, 1);
  bar->addWidget(mode_);
  mode_->setObjectName("accuracyBy");
  mode_->setAccessibleName("List the errors");
  mode_->addItems({"By node", "By module", "By output"});
  note_->setObjectName("accuracyNote");
  chart_->setObjectName("precisions");
  tree_->setObjectName("accuracy");
  tree_->setHeaderLabels({"Name", "Error", "Adds", "Cosine", "Signal to noise", "Same top class"});
  for (int column = 1; column < tree_->columnCount(); ++column)
    tree_->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  tree_->headerItem()->setToolTip(
      kAddedColumn, "The error that is left where its inputs are right. It inherits the rest.");
  tree_->setRootIsDecorated(false);
  tree_->setUniformRowHeights(true);
  tree_->setTextElideMode(Qt::ElideMiddle);
  tree_->sortByColumn(kAddedColumn, Qt::DescendingOrder);
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  tree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
  auto* row = new QHBoxLayout;
  row->addWidget(tree_, 1);
  row->addWidget(chart_, 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addLayout(bar);
  layout->addLayout(row, 1);

  connect(mode_, &QComboBox::currentIndexChanged, this, &AccuracyPanel::refill);
  connect(tree_, &QTreeWidget::itemSelectionChanged, this, [this] {
    const auto* item = static_cast<const AccuracyItem*>(tree_->selectedItems().value(0));
    if (item && !item->nodes.empty()) emit chosen(Selection(item->nodes));
  });
  setAccuracy(nullptr);
  setPrecisions({});
}

void AccuracyPanel::setAccuracy(std::shared_ptr<const Accuracy> accuracy, const QString& scope) {
  accuracy_ = std::move(accuracy);
  note_->setText(accuracy_ ? scope + " " + oneLine(accuracy_->summary())
                           : "Measures how far the numbers move, and which nodes cause that.");
  refill();
}

void AccuracyPanel::setPrecisions(std::vector<PrecisionResult> results) {
  chart_->setResults(std::move(results));
}

void AccuracyPanel::refill() {
  const QSignalBlocker quiet(tree_);
  tree_->clear();
  if (!accuracy_) return;
  const auto mode = accuracy_->tensors.empty() ? AccuracyRows::ByOutput
                                               : static_cast<AccuracyRows>(mode_->currentIndex());
  QList<QTreeWidgetItem*> items;
  if (mode == AccuracyRows::ByModule) {
    items = modulesOf(*accuracy_);
  } else if (mode == AccuracyRows::ByOutput) {
    for (const OutputAccuracy& output : accuracy_->outputs)
      items << new AccuracyItem(output.name, output, -1, {});
  } else {
    for (const TensorAccuracy& tensor : accuracy_->tensors)
      items << new AccuracyItem(
          (tensor.node->origin ? describeOrigin(*tensor.node) : tensor.node->name) + " · " +
              tensor.node->op->name,
          tensor, tensor.added, {tensor.node->id});
  }
  tree_->setColumnHidden(kAddedColumn, mode == AccuracyRows::ByOutput);
  tree_->setColumnHidden(tree_->columnCount() - 1, mode != AccuracyRows::ByOutput);
  tree_->setSortingEnabled(false);
  tree_->addTopLevelItems(items);
  tree_->setSortingEnabled(true);
}

}  // namespace grapnel
