#pragma once

#include <QComboBox>
#include <QMenu>
#include <QToolButton>

#include "passes/driver/pipeline.h"

namespace grapnel {

// The target, the layout and the passes.
class PipelineBar : public QWidget {
  Q_OBJECT

 public:
  explicit PipelineBar(QWidget* parent = nullptr);

  void setPipeline(const Pipeline& pipeline);

 signals:
  void pipelineRequested(const grapnel::Pipeline& pipeline);

 private:
  void fillMenu();
  void request(const std::function<void(Pipeline&)>& edit);

  Pipeline pipeline_;
  QComboBox* target_;
  QComboBox* layout_;
  QToolButton* passes_;
  QMenu menu_;
};

}  // namespace grapnel
