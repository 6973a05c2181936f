#pragma once

#include <QAbstractSlider>
#include <QPixmap>
#include <memory>

#include "passes/pipelines/driver.h"

namespace grapnel {

// The slider over the steps. Its track is a chart of the bytes transposed and of the node count.
class StepChart : public QAbstractSlider {
  Q_OBJECT

 public:
  explicit StepChart(QWidget* parent = nullptr);

  void setOptimization(std::shared_ptr<const Optimization> optimization);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  QRectF track() const;
  double xOf(int position) const;
  QPolygonF curve(double (*measure)(const Totals&)) const;
  void drawCurves();

  std::shared_ptr<const Optimization> optimization_;
  // Drawn once, since a step moves only the handle.
  QPixmap curves_;
  bool curvesAreDark_ = false;
};

}  // namespace grapnel
