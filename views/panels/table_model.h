#pragma once

#include <QAbstractTableModel>
#include <functional>

namespace grapnel {

// A read-only table whose cells are made only when they are shown.
class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  using Cell = std::function<QVariant(int row, int column, int role)>;

  using QAbstractTableModel::QAbstractTableModel;

  void reset(QStringList headers, int rows, Cell cell);

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : rows_;
  }
  int columnCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(headers_.size());
  }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  QStringList headers_;
  int rows_ = 0;
  Cell cell_;
};

}  // namespace grapnel
