#include "views/canvas/figure_painter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QPainterPath>

#include "core/analysis/units.h"
#include "views/canvas/captions.h"
#include "views/canvas/frames.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr double kCorner = 6;
constexpr double kInset = 9;

// Returns the width that the text took.
double write(QPainter& painter, const QRectF& room, std::string_view text, const QFont& font,
             const QColor& color, Qt::Alignment side = Qt::AlignLeft,
             Qt::TextElideMode elide = Qt::ElideRight) {
  const QFontMetricsF metrics(font);
  const QString shown = metrics.elidedText(oneLine(text), elide, room.width());
  const double width = metrics.horizontalAdvance(shown);
  const double spare = side == Qt::AlignLeft ? 0 : room.width() - width;
  painter.setFont(font);
  painter.setPen(color);
  painter.drawText(QPointF(room.left() + (side == Qt::AlignRight ? spare : spare / 2),
                           room.center().y() + metrics.capHeight() / 2),
                   shown);
  return width;
}

// A removed node is a ghost: its colours fade into the canvas.
QColor faded(const QColor& color, const Figure& figure) {
  return figure.ghost ? blend(color, theme().canvas, 0.5) : color;
}

void paintPill(QPainter& painter, const Figure& figure, double zoom) {
  static const QFont kFont = uiFont(10, QFont::DemiBold);
  const Layout named = figure.node->dataFormat();
  const Layout layout = named == Layout::Unknown ? figure.node->output().layout : named;
  const bool isPlain = layout == Layout::Unknown || changesType(*figure.node);
  const QColor color = isPlain ? theme().muted : theme().of(layout);
  painter.setPen(QPen(faded(color, figure), 1));
  painter.setBrush(blend(theme().surface, color, zoom < kZoomForDetails ? 0.6 : 0.1));
  painter.drawRoundedRect(figure.rect, figure.rect.height() / 2, figure.rect.height() / 2);
  if (zoom >= kZoomForDetails)
    write(painter, figure.rect, pillCaption(*figure.graph, *figure.node), kFont,
          faded(color, figure), Qt::AlignHCenter);
}

// From afar, one name fills the box, or shares it with the badge.
void paintDistantBox(QPainter& painter, const QRectF& rect, const QColor& color,
                     std::string_view name, std::string_view badge, double zoom) {
  static const QFont kFont = uiFont(24, QFont::Medium);
  static const QFont kHalfFont = uiFont(18, QFont::Medium);
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(rect, kCorner, kCorner);
  if (zoom < kZoomForText) return;
  QRectF room = rect.adjusted(kCorner, 0, -kCorner, badge.empty() ? 0 : -rect.height() / 2);
  write(painter, room, name, badge.empty() ? kFont : kHalfFont, Qt::white, Qt::AlignHCenter);
  room.moveTop(rect.center().y());
  write(painter, room, badge, kHalfFont, Qt::white, Qt::AlignHCenter);
}

// A coloured header over a plain body, which it returns.
QRectF paintCard(QPainter& painter, const QRectF& rect, const QColor& color,
                 const QColor& surface) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(rect, kCorner, kCorner);
  const QRectF body = rect.adjusted(1, kHeaderHeight, -1, -1);
  painter.setBrush(surface);
  painter.drawRoundedRect(body, kCorner - 1, kCorner - 1);
  painter.drawRect(QRectF(body.topLeft(), QSizeF(body.width(), kCorner)));
  return body;
}

const QFont& titleFont(double zoom = 1) {
  static const QFont kFont = uiFont(12, QFont::DemiBold);
  static const QFont kLarger = uiFont(15, QFont::DemiBold);
  return zoom < kZoomForSmallPrint ? kLarger : kFont;
}

const QFont& smallFont(double zoom = 1) {
  static const QFont kFont = uiFont(11);
  static const QFont kLarger = uiFont(13);
  return zoom < kZoomForSmallPrint ? kLarger : kFont;
}

// A figure over a bar that shows its share of the whole.
void paintShare(QPainter& painter, const QRectF& room, const std::string& text, double share,
                const QColor& color, double zoom) {
  constexpr double kBar = 3;
  write(painter, room, text, smallFont(zoom), theme().muted);
  QRectF bar(room.left(), room.bottom() + 1, room.width(), kBar);
  painter.fillRect(bar, blend(theme().surface, color, 0.18));
  bar.setWidth(std::max(1.0, room.width() * share));
  painter.fillRect(bar, theme().dark ? color.lighter(160) : color);
}

void paintLoad(QPainter& painter, const QRectF& line, const Load& own, const Load& whole,
               const QColor& color, double zoom) {
  const QRectF half(line.topLeft(), QSizeF((line.width() - kInset) / 2, line.height()));
  if (own.parameters > 0)
    paintShare(painter, half, formatCount(own.parameters) + " params",
               own.parameters / whole.parameters, color, zoom);
  if (own.multiplyAdds > 0)
    paintShare(painter, half.translated(half.width() + kInset, 0),
               formatCount(own.multiplyAdds) + " MACs", own.multiplyAdds / whole.multiplyAdds,
               color, zoom);
}

// A module's label is "name · Class". Half of each would say less than the whole name.
std::string_view fittingLabel(std::string_view label, const QFont& font, double width) {
  return QFontMetricsF(font).horizontalAdvance(oneLine(label)) <= width
             ? label
             : label.substr(0, label.find(" · "));
}

QColor colorOfGroup(const Group& group) {
  if (group.composite || group.attentions > 0)
    return Theme::of(group.composite.value_or(Category::MatrixProduct));
  return Theme::of(tellingOps(group).front().first->category);
}

// A stack of cards. Its last line has the badge, or else its share of the parameters and the work.
void paintGroup(QPainter& painter, const Figure& figure, const Diagram& diagram,
                const std::string& badge, const PaintOptions& options) {
  const Group& group = diagram.groups()[figure.group];
  const double zoom = options.zoom;
  const Coloring& coloring = options.overlay.coloring;
  const QColor color = coloring.ofGroup(figure.group).value_or(colorOfGroup(group));
  const QRectF front = figure.rect.adjusted(0, 0, 0, -4);
  painter.setPen(Qt::NoPen);
  painter.setBrush(blend(color, theme().canvas, 0.55));
  painter.drawRoundedRect(figure.rect.adjusted(5, 5, -5, 0), kCorner, kCorner);
  if (zoom < kZoomForDetails)
    return paintDistantBox(painter, front, color, titleCaption(group), badge, zoom);

  const QRectF body = paintCard(painter, front, color, theme().surface);
  QRectF line(front.left() + kInset, front.top(), front.width() - 2 * kInset, kHeaderHeight);
  const double taken = write(painter, line, repeatsCaption(group) + " ⊞", titleFont(zoom),
                             Qt::white, Qt::AlignRight);
  const QRectF room = line.adjusted(0, 0, -taken - 4, 0);
  write(painter, room, fittingLabel(group.label, titleFont(zoom), room.width()), titleFont(zoom),
        Qt::white, Qt::AlignLeft, Qt::ElideMiddle);
  line = {line.left(), body.top() + 3, line.width(), kLineHeight};
  write(painter, line, opsCaption(group), smallFont(zoom), theme().text);
  line.translate(0, kLineHeight + 1);
  const Load load = diagram.loadOf(figure.group);
  if (const auto share = coloring.shareOfGroup(figure.group)) {
    paintShare(painter, line, badge, *share, color, zoom);
  } else if (!badge.empty()) {
    write(painter, line, badge, titleFont(zoom), theme().text);
  } else if (load.parameters + load.multiplyAdds > 0) {
    paintLoad(painter, line, load, diagram.loadOf(0), color, zoom);
  } else {
    write(painter, line, sizeCaption(group), smallFont(zoom), theme().muted);
  }
}

// The badge stands at the end of its last line.
void paintBox(QPainter& painter, const Figure& figure, const Roles& roles, const QColor& color,
              const std::string& badge, double zoom) {
  const Node& node = *figure.node;
  const QRectF& rect = figure.rect;
  const QRectF body = paintCard(painter, rect, color, faded(theme().surface, figure));
  QRectF line(rect.left() + kInset, rect.top(), rect.width() - 2 * kInset, kHeaderHeight);
  const double title = write(painter, line, node.op->name, titleFont(zoom), Qt::white);
  const std::string detail = detailCaption(*figure.graph, node);
  const double detailWidth = QFontMetricsF(smallFont(zoom)).horizontalAdvance(qt(detail)) + kCorner;
  const bool detailInHeader = title + detailWidth <= line.width();
  if (detailInHeader)
    write(painter, line, detail, smallFont(zoom), blend(color, Qt::white, 0.85), Qt::AlignRight);

  line = {line.left(), body.top() + 3, line.width(), kLineHeight};
  const std::vector<int> weights = shownWeights(roles, node);
  const QRectF lastLine = line.translated(0, weights.empty() ? 0 : kLineHeight);
  const std::string ending = badge.empty() && !detailInHeader ? detail : badge;
  const double taken =
      write(painter, lastLine, ending, badge.empty() ? smallFont(zoom) : titleFont(zoom),
            faded(theme().text, figure), Qt::AlignRight);
  const QRectF besideDetail = lastLine.adjusted(0, 0, ending.empty() ? 0 : -taken - kCorner, 0);
  write(painter, weights.empty() ? besideDetail : line, shortName(node.name, node), smallFont(zoom),
        faded(theme().text, figure), Qt::AlignLeft, Qt::ElideLeft);
  if (!weights.empty())
    write(painter, besideDetail, weightsCaption(*figure.graph, node, weights), smallFont(zoom),
          faded(theme().muted, figure));
}

void outline(QPainter& painter, const Figure& figure, double distance, const QPen& pen) {
  const double corner = (figure.isPill() ? figure.rect.height() / 2 : kCorner) + distance;
  painter.setPen(pen);
  painter.setBrush(Qt::NoBrush);
  painter.drawRoundedRect(figure.rect.adjusted(-distance, -distance, distance, distance), corner,
                          corner);
}

void paintNote(QPainter& painter, const Figure& figure, const std::string& note) {
  const double width =
      std::min(QFontMetricsF(smallFont()).horizontalAdvance(oneLine(note)) + 1, kBoxWidth);
  const QRectF room(figure.rect.right() + 2 * kCorner, figure.rect.top() + 2, width,
                    kLineHeight + 2);
  painter.setPen(QPen(theme().changed, 1));
  painter.setBrush(blend(theme().surface, theme().changed, 0.15));
  painter.drawRoundedRect(room.adjusted(-kCorner, 0, kCorner, 0), 3, 3);
  write(painter, room, note, smallFont(), theme().text);
}

// A pill has no room for its badge, which stands at its left.
void paintFlag(QPainter& painter, const QRectF& pill, const std::string& text, double zoom) {
  if (text.empty() || zoom < kZoomForDetails) return;
  const double width = QFontMetricsF(titleFont()).horizontalAdvance(oneLine(text)) + 1;
  const QRectF room(pill.left() - width - 2 * kCorner, pill.top(), width, pill.height());
  const QColor& color = theme().edge;
  painter.setPen(QPen(color, 1));
  painter.setBrush(blend(theme().surface, color, 0.12));
  painter.drawRoundedRect(room.adjusted(-kCorner, 0, kCorner, 0), kCorner, kCorner);
  write(painter, room, text, titleFont(), theme().text);
}

// A closed group bears those of its nodes.
std::string tagOf(const Figure& figure, const Diagram& diagram, const Tags& tags) {
  if (figure.node) return tags.contains(figure.id) ? tags.at(figure.id) : "";
  std::set<std::string> words;
  for (const auto& [node, word] : tags)
    if (const Box* box = diagram.boxOf(node); box && box->group == figure.group) words.insert(word);
  return fmt::format("{}", fmt::join(words, ", "));
}

void paintMark(QPainter& painter, const Figure& figure, double zoom) {
  static const QFont kFont = uiFont(13, QFont::Bold);
  constexpr double kBadge = 16;
  const QColor color = colorOf(figure.mark);
  outline(painter, figure, figure.isPill() ? 1 : 2.5,
          QPen(color, std::max(2.0, 1.5 / zoom), figure.ghost ? Qt::DotLine : Qt::SolidLine));
  QRectF badge(0, 0, kBadge, kBadge);
  badge.moveCenter(figure.isPill() ? QPointF(figure.rect.left() - 5, figure.rect.center().y())
                                   : figure.rect.topLeft() - QPointF(2, 2));
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawEllipse(badge);
  write(painter, badge.translated(0, -0.7), symbolOf(figure.mark).toStdString(), kFont,
        theme().surface, Qt::AlignHCenter);
}

}  // namespace

QColor colorOf(Mark mark) {
  if (mark == Mark::Added) return theme().added;
  return mark == Mark::Removed ? theme().removed : theme().changed;
}

QString symbolOf(Mark mark) {
  if (mark == Mark::Added) return "+";
  return mark == Mark::Removed ? "−" : "~";
}

void paintFigure(QPainter& painter, const Figure& figure, const Diagram& diagram,
                 const PaintOptions& options) {
  const Overlay& overlay = options.overlay;
  const double zoom = options.zoom;
  if (overlay.selection.contains(figure.id)) {
    QColor halo = theme().accent;
    halo.setAlphaF(0.55F);
    outline(painter, figure, figure.mark == Mark::None ? 3 : 6,
            QPen(halo, std::max(5.0, 3 / zoom)));
  }
  std::string badge = tagOf(figure, diagram, overlay.tags);
  if (!badge.empty()) {
    outline(painter, figure, 2.5, QPen(theme().accent, std::max(2.0, 1.5 / zoom)));
  } else {
    badge = figure.node ? overlay.coloring.captionOf(figure.id)
                        : overlay.coloring.captionOfGroup(figure.group);
  }
  if (!figure.node) {
    paintGroup(painter, figure, diagram, badge, options);
  } else if (figure.isPill()) {
    paintPill(painter, figure, zoom);
    paintFlag(painter, figure.rect, badge, zoom);
  } else if (const QColor color = faded(overlay.coloring.of(*figure.graph, *figure.node), figure);
             zoom < kZoomForDetails) {
    paintDistantBox(painter, figure.rect, color, figure.node->op->name, badge, zoom);
  } else {
    paintBox(painter, figure, diagram.roles(), color, badge, zoom);
  }
  if (figure.mark != Mark::None) paintMark(painter, figure, zoom);
  if (const auto note = figure.node ? overlay.notes.find(figure.node->name) : overlay.notes.end();
      note != overlay.notes.end() && zoom >= kZoomForDetails)
    paintNote(painter, figure, note->second);
  if (figure.node && overlay.breakpoints.watches(*figure.node)) {
    painter.setPen(QPen(theme().canvas, 2));
    painter.setBrush(theme().removed);
    painter.drawEllipse(figure.rect.topRight() + QPointF(-1, 1), 7, 7);
  }
}

void paintFrame(QPainter& painter, const Frame& frame, const Groups& groups, double zoom) {
  painter.setPen(QPen(theme().border, 1 / std::min(zoom, 1.0)));
  painter.setBrush(blend(theme().canvas, theme().edge, 0.09));
  painter.drawRoundedRect(frame.rect, 1.5 * kCorner, 1.5 * kCorner);
  if (zoom < kZoomForDetails) return;
  // Edges come in at the middle, so the name has the left half.
  QRectF room = titleOf(frame).adjusted(kInset, 2, -kInset, 0);
  write(painter, room, "⊟", titleFont(), theme().muted, Qt::AlignRight);
  room.setWidth(std::min(room.width() / 2 - kInset, kBoxWidth));
  const std::string title = titleCaption(groups[frame.group]);
  write(painter, room, fittingLabel(title, smallFont(zoom), room.width()), smallFont(zoom),
        theme().muted, Qt::AlignLeft);
}

}  // namespace grapnel
