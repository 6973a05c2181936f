#include "views/panels/table_model.h"

namespace grapnel {

void TableModel::reset(QStringList headers, int rows, Cell cell) {
  beginResetModel();
  headers_ = std::move(headers);
  rows_ = rows;
  cell_ = std::move(cell);
  endResetModel();
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  return index.isValid() ? cell_(index.row(), index.column(), role) : QVariant();
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  // A header is aligned as its cells are.
  if (role == Qt::TextAlignmentRole && rows_ > 0) return cell_(0, section, role);
  return role == Qt::DisplayRole ? headers_.value(section) : QVariant();
}

}  // namespace grapnel
