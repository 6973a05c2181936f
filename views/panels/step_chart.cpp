#include "views/panels/step_chart.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

#include "views/theme.h"

namespace grapnel {

StepChart::StepChart(QWidget* parent) : QAbstractSlider(parent) {
  setOrientation(Qt::Horizontal);
  setMinimumSize(120, 36);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  setFocusPolicy(Qt::TabFocus);
  setCursor(Qt::PointingHandCursor);
  setAccessibleName("Step");
  setToolTip("The filled curve is the bytes transposed; the line is the number of nodes.");
}

void StepChart::setOptimization(std::shared_ptr<const Optimization> optimization) {
  optimization_ = std::move(optimization);
  setRange(0, optimization_ ? optimization_->history.size() : 0);
  setEnabled(maximum() > 0);
  curves_ = {};
  update();
}

QRectF StepChart::track() const { return QRectF(rect()).adjusted(8, 3, -8, -7); }

double StepChart::xOf(int position) const {
  return track().left() + track().width() * position / std::max(maximum(), 1);
}

// At most one point for each pixel, from the lowest value to the highest.
QPolygonF StepChart::curve(double (*measure)(const Totals&)) const {
  const int points = std::min(maximum(), width());
  QPolygonF line;
  for (int i = 0; i <= points; ++i) {
    const auto position = static_cast<int>(std::int64_t{maximum()} * i / points);
    line << QPointF(xOf(position), measure(optimization_->history.totalsAt(position)));
  }
  const QRectF range = line.boundingRect();
  for (QPointF& point : line)
    point.setY(track().bottom() -
               track().height() * (point.y() - range.top()) / std::max(range.height(), 1.0));
  return line;
}

void StepChart::drawCurves() {
  curves_ = QPixmap(size() * devicePixelRatio());
  curves_.setDevicePixelRatio(devicePixelRatio());
  curves_.fill(Qt::transparent);
  curvesAreDark_ = theme().dark;
  if (maximum() == 0) return;
  const QRectF area = track();
  QPainter painter(&curves_);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(blend(theme().window, theme().channelsFirst, 0.3));
  painter.drawPolygon(curve([](const Totals& totals) { return totals.bytesTransposed; })
                      << area.bottomRight() << area.bottomLeft());
  painter.setPen(QPen(theme().edge, 1));
  painter.drawPolyline(
      curve([](const Totals& totals) { return static_cast<double>(totals.nodes); }));
  painter.setPen(QPen(theme().edge, 1, Qt::DotLine));
  for (const PassReport& pass : optimization_->passes)
    if (pass.from > 0 && pass.steps() > 0)
      painter.drawLine(QLineF(xOf(pass.from), area.top(), xOf(pass.from), area.bottom()));
}

void StepChart::paintEvent(QPaintEvent* /*event*/) {
  if (curves_.size() != size() * devicePixelRatio() || curvesAreDark_ != theme().dark) drawCurves();
  QPainter painter(this);
  painter.drawPixmap(0, 0, curves_);
  painter.setRenderHint(QPainter::Antialiasing);
  const QRectF area = track();
  painter.setPen(QPen(theme().border, 3, Qt::SolidLine, Qt::RoundCap));
  painter.drawLine(area.bottomLeft(), area.bottomRight());
  if (maximum() == 0) return;
  const QPointF handle(xOf(value()), area.bottom());
  painter.setPen(QPen(theme().accent, 3, Qt::SolidLine, Qt::RoundCap));
  painter.drawLine(area.bottomLeft(), handle);
  painter.setPen(QPen(theme().accent, 1.5));
  painter.drawLine(handle, QPointF(handle.x(), area.top()));
  painter.setBrush(hasFocus() ? theme().accent : theme().surface);
  painter.drawEllipse(handle, 5.5, 5.5);
}

void StepChart::mouseMoveEvent(QMouseEvent* event) {
  setValue(qRound((event->position().x() - track().left()) / track().width() * maximum()));
}

}  // namespace grapnel
