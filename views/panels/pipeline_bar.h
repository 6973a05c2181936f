#pragma once

#include <QComboBox>
#include <QMenu>
#include <QToolButton>

#include "passes/driver/pipeline.h"

namespace grapnel {

// The target, the layout, the precision and the passes.
class PipelineBar : public QWidget {
  Q_OBJECT

 public:
  explicit PipelineBar(QWidget* parent = nullptr);

  void setPipeline(const Pipeline& pipeline);

 signals:
  void pipelineRequested(const grapnel::Pipeline& pipeline);
  void precisionRequested(const grapnel::Pipeline& pipeline);
  void samplesRequested();

 private:
  void fillTargets();
  void fillPrecisions();
  void addPassSwitches();
  void addOptions();
  QAction* addSwitch(QMenu& menu, const QString& text, bool on,
                     const std::function<void(Pipeline&)>& toggle);
  void fillMenu();
  void request(const std::function<void(Pipeline&)>& edit);

  Pipeline pipeline_;
  QComboBox* target_;
  QComboBox* layout_;
  QToolButton* passes_;
  QToolButton* precision_;
  QMenu menu_;
  QMenu precisions_;
  // Each with its label.
  std::map<QWidget*, QWidget*> labels_;
};

}  // namespace grapnel
