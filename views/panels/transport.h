#pragma once

#include <QComboBox>
#include <QLabel>
#include <QTimer>
#include <QToolBar>

#include "views/command_actions.h"
#include "views/overlay.h"
#include "views/panels/step_chart.h"

namespace grapnel {

// The buttons, keys and slider that move through the steps.
class Transport : public QToolBar {
  Q_OBJECT

 public:
  Transport(const Overlay& overlay, const CommandActions& commands, QWidget* parent = nullptr);

  void setOptimization(const std::shared_ptr<const Optimization>& optimization);
  void setPosition(int position);
  // One of those that need steps.
  void carryOut(Command command);
  void pause();

 signals:
  void positionRequested(int position);
  void foundNoStep();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  int destinationOf(Command command);
  int endOfPhase(int direction) const;
  int nextToPlay(int position) const;
  int nextStep(const std::function<bool(const Step&)>& wanted);
  void setPlaying(bool playing);
  void refresh();

  const Overlay& overlay_;
  const CommandActions& commands_;
  std::shared_ptr<const Optimization> optimization_;
  StepChart* chart_;
  QLabel* counter_;
  QComboBox* speed_;
  QTimer timer_;
};

}  // namespace grapnel
