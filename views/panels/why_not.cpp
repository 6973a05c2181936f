#include "views/panels/why_not.h"

#include <QHeaderView>

#include "views/text.h"

namespace grapnel {

WhyNot::WhyNot(QWidget* parent) : QTreeView(parent) {
  setModel(&model_);
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAlternatingRowColors(true);
  header()->setDefaultSectionSize(130);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (!selected.isEmpty())
              emit chosen(optimization_->history.skipped()[selected.front().top()]);
          });
}

void WhyNot::setOptimization(const std::shared_ptr<const Optimization>& optimization) {
  optimization_ = optimization;
  const std::vector<Rewrite>& skipped = optimization->history.skipped();
  model_.reset({"Rule", "At", "What blocked it"}, static_cast<int>(skipped.size()),
               [optimization](int row, int column, int role) -> QVariant {
                 const Rewrite& rewrite = optimization->history.skipped()[row];
                 const std::string_view cells[] = {rewrite.rule, rewrite.node->op->name,
                                                   rewrite.why};
                 if (role == Qt::ToolTipRole)
                   return tooltip(column == 1 ? rewrite.node->name : cells[column]);
                 return role == Qt::DisplayRole ? oneLine(cells[column]) : QVariant();
               });
}

}  // namespace grapnel
