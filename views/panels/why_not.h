#pragma once

#include <QTreeView>
#include <memory>

#include "passes/pipelines/driver.h"
#include "views/panels/table_model.h"

namespace grapnel {

// The rewrites that were passed over, each with the fact that blocked it.
class WhyNot : public QTreeView {
  Q_OBJECT

 public:
  explicit WhyNot(QWidget* parent = nullptr);

  void setOptimization(const std::shared_ptr<const Optimization>& optimization);

 signals:
  void chosen(const grapnel::Rewrite& rewrite);

 private:
  std::shared_ptr<const Optimization> optimization_;
  TableModel model_;
};

}  // namespace grapnel
