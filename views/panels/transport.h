#pragma once

#include <QComboBox>
#include <QLabel>
#include <QTimer>
#include <QToolBar>

#include "views/overlay.h"
#include "views/panels/step_chart.h"

namespace grapnel {

// The buttons, keys and slider that move through the steps.
class Transport : public QToolBar {
  Q_OBJECT

 public:
  explicit Transport(const Overlay& overlay, QWidget* parent = nullptr);

  void setOptimization(const std::shared_ptr<const Optimization>& optimization);
  void setPosition(int position);
  // For a menu.
  const QList<QAction*>& commands() const { return commands_; }

 signals:
  void positionRequested(int position);
  void foundNoStep();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  QAction* addCommand(const QString& name, const QString& text, const QKeySequence& key,
                      const std::function<int()>& position);
  int endOfPhase(int direction) const;
  int nextStep(const std::function<bool(const Step&)>& wanted);
  void setPlaying(bool playing);
  void refresh();

  const Overlay& overlay_;
  std::shared_ptr<const Optimization> optimization_;
  QList<QAction*> commands_;
  QAction* play_ = nullptr;
  StepChart* chart_;
  QLabel* counter_;
  QComboBox* speed_;
  QTimer timer_;
};

}  // namespace grapnel
