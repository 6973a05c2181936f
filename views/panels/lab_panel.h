#pragma once

#include <QWidget>

#include "passes/tools/lab/lab.h"
#include "views/panels/table_model.h"

class QComboBox;
class QLabel;
class QPushButton;
class QSpinBox;
class QTreeView;

namespace grapnel {

class SweepChart;

// The variants of a selection with their times, beside the breakdown of one of them.
class LabPanel : public QWidget {
  Q_OBJECT
 public:
  enum class Inputs : std::uint8_t { Random, Upstream, Files };

  explicit LabPanel(QWidget* parent = nullptr);

  Inputs inputs() const;
  // Unset for the model's own.
  std::optional<std::int64_t> batch() const;
  void setSelectionCount(std::size_t count);
  // Several are a sweep; the table then shows the last.
  void setReports(const std::vector<LabReport>& reports);

 signals:
  void runRequested(bool sweep);
  void applyRequested(const grapnel::Variant& variant);
  void exportRequested();
  void nodeChosen(grapnel::NodeId node);

 private:
  void arrange();
  QVariant variantCell(int row, int column, int role) const;
  void showVariant(int row);

  LabReport report_;
  int current_ = 0;
  TableModel variants_;
  TableModel nodes_;
  QPushButton* run_;
  QPushButton* sweep_;
  QComboBox* inputs_;
  QSpinBox* batch_;
  QPushButton* apply_;
  QPushButton* export_;
  QLabel* verdict_;
  QTreeView* table_;
  QTreeView* breakdown_;
  SweepChart* chart_;
};

}  // namespace grapnel
