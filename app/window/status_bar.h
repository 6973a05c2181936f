#pragma once

#include <QComboBox>
#include <QLabel>
#include <QProgressBar>
#include <QStatusBar>
#include <QToolButton>

#include "app/window/job_scheduler.h"
#include "views/canvas/coloring.h"

namespace grapnel {

struct Engine;

// The legend of the nodes' colours, the engine, and the progress of background work.
class StatusBar : public QStatusBar {
  Q_OBJECT

 public:
  explicit StatusBar(const JobScheduler& jobs);

  void setColorBy(ColorBy by) { colorBy_->setCurrentIndex(static_cast<int>(by)); }

  ColorBy colorBy() const { return static_cast<ColorBy>(colorBy_->currentIndex()); }
  void setLegend(const Coloring& coloring);
  void setEngine(const Engine& engine);
  void say(const QString& message);

 signals:
  void colorByChanged();
  void engineRequested();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void showProgress();
  void fitLegend();

  const JobScheduler& jobs_;
  QComboBox* colorBy_;
  QLabel* legend_;
  QStringList legendEntries_;
  QLabel* activity_;
  QProgressBar* progress_;
  QToolButton* cancel_;
  QToolButton* engine_;
};

}  // namespace grapnel
