#include "views/panels/lab_charts.h"

#include <QPainter>

#include "core/analysis/units.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

namespace {

// Zero where the variant has no time.
double timePerItem(const LabReport& report, std::size_t variant) {
  return variant < report.results.size()
             ? report.results[variant].timing.medianMs / static_cast<double>(report.batch)
             : 0;
}

}  // namespace

void BarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                        const QModelIndex& index) const {
  QStyledItemDelegate::paint(painter, option, index);
  const QRectF room = QRectF(option.rect).adjusted(8, 4, -8, -4);
  const auto width = [&](Role role) { return room.width() * index.data(role).toDouble(); };
  if (width(Length) <= 0) return;
  const QRectF bar(room.topLeft(), QSizeF(width(Length), room.height()));
  painter->fillRect(
      bar, blend(theme().surface, index.data(Best).toBool() ? theme().added : theme().edge, 0.7));
  painter->fillRect(QRectF(bar.right() - width(Border), bar.top(), width(Border), bar.height()),
                    theme().channelsFirst);
  painter->fillRect(
      QRectF(bar.right() - width(Spread), bar.center().y() - 0.5, 2 * width(Spread), 1) &
          option.rect,
      theme().text);
}

void SweepChart::setReports(std::vector<LabReport> reports) {
  reports_ = std::move(reports);
  update();
}

void SweepChart::setCurrent(int variant) {
  current_ = variant;
  update();
}

void SweepChart::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().surface);
  double most = 0;
  for (const LabReport& report : reports_)
    for (std::size_t variant = 0; variant < report.results.size(); ++variant)
      most = std::max(most, timePerItem(report, variant));
  if (reports_.size() < 2 || most <= 0) return;

  const QRectF plot = QRectF(rect()).adjusted(62, 22, -18, -22);
  const auto xOf = [&](std::size_t i) {
    return plot.left() +
           plot.width() * static_cast<double>(i) / static_cast<double>(reports_.size() - 1);
  };
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setFont(uiFont(11));
  painter.setPen(theme().muted);
  painter.drawPolyline(QPolygonF({plot.topLeft(), plot.bottomLeft(), plot.bottomRight()}));
  painter.drawText(QRectF(0, plot.top() - 7, plot.left() - 5, 14), Qt::AlignRight,
                   qt(formatMilliseconds(most)));
  painter.drawText(QRectF(0, plot.bottom() - 7, plot.left() - 5, 14), Qt::AlignRight, "0");
  for (std::size_t i = 0; i < reports_.size(); ++i)
    painter.drawText(QRectF(xOf(i) - 20, plot.bottom() + 4, 40, 14), Qt::AlignHCenter,
                     QString::number(reports_[i].batch));

  for (std::size_t variant = 0; variant < reports_.front().results.size(); ++variant) {
    QPolygonF curve;
    for (std::size_t i = 0; i < reports_.size(); ++i)
      if (const double time = timePerItem(reports_[i], variant); time > 0)
        curve << QPointF(xOf(i), plot.bottom() - plot.height() * time / most);
    const bool current = std::cmp_equal(variant, current_);
    painter.setPen(QPen(current ? theme().accent : blend(theme().edge, theme().surface, 0.4),
                        current ? 2.5 : 1));
    painter.drawPolyline(curve);
    if (current)
      painter.drawText(QPointF(plot.left() + 6, 14),
                       oneLine(reports_.front().results[variant].variant.name) +
                           ": time for one item, by batch size");
  }
}

}  // namespace grapnel
