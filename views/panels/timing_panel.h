#pragma once

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QTreeView>
#include <memory>

#include "core/runtime/bench.h"
#include "views/panels/table_model.h"

namespace grapnel {

// Timings of batch norms, NHWC beside NCHW, each with its peer in the next row.
class TimingPanel : public QWidget {
  Q_OBJECT

 public:
  explicit TimingPanel(QWidget* parent = nullptr);

  // All but the batch size.
  BenchOptions options() const;
  // How many batch norms there are to time. With nothing selected, all of the graph's are.
  void setGraphCount(std::size_t count) { inGraph_ = count; }
  void setSelectionCount(std::optional<std::size_t> selected);
  // Null clears the table.
  void setReport(const std::shared_ptr<const BenchReport>& report);

 signals:
  void timingRequested();
  void exportRequested();
  void nodeChosen(grapnel::NodeId node);

 private:
  // The rows of a report that differ only in their layout.
  struct Pair {
    const BenchRow* channelsLast = nullptr;
    const BenchRow* channelsFirst = nullptr;
    bool opensNode = false;
  };

  QVariant cell(int row, int column, int role) const;
  QString text(const Pair& pair, int column) const;

  std::shared_ptr<const BenchReport> report_;
  std::size_t inGraph_ = 0;
  std::vector<Pair> pairs_;
  TableModel model_;
  QPushButton* run_;
  QComboBox* device_;
  QCheckBox* cold_;
  QLabel* note_;
  QPushButton* export_;
  QTreeView* table_;
};

}  // namespace grapnel
