#pragma once

#include <QStyledItemDelegate>
#include <QWidget>

#include "passes/tools/lab/lab.h"

namespace grapnel {

// Draws a cell as a bar. The model gives its parts as shares of the width.
class BarDelegate : public QStyledItemDelegate {
 public:
  enum Role : std::uint16_t { Length = Qt::UserRole, Spread, Border, Best };

  using QStyledItemDelegate::QStyledItemDelegate;
  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;
};

// The time for one item against the batch size, with a curve for each variant.
class SweepChart : public QWidget {
 public:
  void setReports(std::vector<LabReport> reports);
  // That variant's curve stands out.
  void setCurrent(int variant);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  std::vector<LabReport> reports_;
  int current_ = 0;
};

}  // namespace grapnel
