#pragma once

#include <QWidget>

#include "passes/tools/serving.h"

class QBoxLayout;
class QPushButton;
class QScrollArea;
class QSpinBox;

namespace grapnel {

// The plan for an inference model, for the user to change and carry out.
class ServingPanel : public QWidget {
  Q_OBJECT

 public:
  using List = std::vector<ServingPlan::Choice> ServingPlan::*;

  explicit ServingPanel(QWidget* parent = nullptr);

  const ServingPlan& plan() const { return plan_; }
  void setPlan(ServingPlan plan);
  // Whether the model on show has been made by a plan.
  void setCarriedOut(bool carriedOut);

 signals:
  void planChanged();
  void runRequested();
  void undoRequested();
  void tensorChosen(const std::string& tensor);
  void selectionWanted(grapnel::ServingPanel::List list);
  void removalRequested(grapnel::ServingPanel::List list, const std::string& tensor);

 private:
  QBoxLayout* makeColumn(const QString& title, List list);
  void addChoice(QBoxLayout& column, List list, std::size_t index);
  void addFix(QBoxLayout& column, const std::string& code);

  ServingPlan plan_;
  QPushButton* run_;
  QPushButton* undo_;
  QSpinBox* batch_;
  QScrollArea* lists_;
};

}  // namespace grapnel
