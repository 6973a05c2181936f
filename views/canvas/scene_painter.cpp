#include "views/canvas/scene_painter.h"

#include <fmt/format.h>

#include <QHash>
#include <QPainterPath>
#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/layouts.h"
#include "core/analysis/units.h"
#include "views/canvas/captions.h"
#include "views/canvas/figure_painter.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr double kStubLength = 27;

void curveTo(QPainterPath& path, QPointF to) {
  const QPointF from = path.currentPosition();
  if (from.x() == to.x()) return path.lineTo(to);
  // An edge that runs upwards swings out below its source and above its reader.
  const double reach = to.y() > from.y() ? (to.y() - from.y()) / 2 : kRowGap * 2;
  path.cubicTo(from + QPointF(0, reach), to - QPointF(0, reach), to);
}

QPainterPath pathThrough(const QPolygonF& points) {
  QPainterPath path(points.front());
  for (qsizetype i = 1; i < points.size(); ++i) {
    // Only a route that wraps has level stretches. Their corners are rounded.
    constexpr double kRadius = 8;
    const auto isLevel = [&](qsizetype end) {
      return end < points.size() && points[end].y() == points[end - 1].y() &&
             points[end].x() != points[end - 1].x();
    };
    const auto toward = [&](qsizetype other) {
      return QLineF(points[i], points[other]).unitVector().pointAt(kRadius);
    };
    if (i + 1 < points.size() && (isLevel(i) || isLevel(i + 1))) {
      path.lineTo(toward(i - 1));
      path.quadTo(points[i], toward(i + 1));
    } else {
      curveTo(path, points[i]);
    }
  }
  return path;
}

// Qt takes long over a curve that reaches far out of the picture, so only what shows is traced.
QPolygonF visiblePartOf(QPointF from, QPointF to, const QRectF& area) {
  constexpr int kPieces = 16;
  // The curve's x follows 3t² − 2t³, and this is the inverse of that.
  const auto timeAt = [&](double x) {
    return 0.5 -
           std::sin(std::asin(1 - 2 * std::clamp((x - from.x()) / (to.x() - from.x()), 0.0, 1.0)) /
                    3);
  };
  const double first = timeAt(to.x() > from.x() ? area.left() : area.right());
  const double last = timeAt(to.x() > from.x() ? area.right() : area.left());
  QPolygonF points;
  for (int piece = 0; piece <= kPieces; ++piece) {
    const double t = std::lerp(first, last, static_cast<double>(piece) / kPieces);
    points << QPointF(std::lerp(from.x(), to.x(), t * t * (3 - 2 * t)),
                      std::lerp(from.y(), to.y(), t * (1.5 - 1.5 * t + t * t)));
  }
  return points;
}

class ScenePainter {
 public:
  ScenePainter(QPainter& painter, const Scene& scene, const PaintOptions& options)
      : painter_(painter), scene_(scene), options_(options) {}

  void paint() {
    constexpr QMarginsF kRoomForMarks(12, 12, 12, 12);
    std::vector<Figure> figures = scene_.boxesIn(options_.area + kRoomForMarks);
    const std::vector<Line> lines = scene_.linesIn(options_.area);
    painter_.setRenderHint(QPainter::Antialiasing);
    for (const int frame : scene_.diagram->framesIn(options_.area))
      paintFrame(painter_, scene_.diagram->frames()[frame], scene_.diagram->groups(),
                 options_.zoom);
    for (const Figure& box : figures) paintControlEdges(box);
    for (const Line& line : lines) {
      paintLine(line);
      figures.insert(figures.end(), line.riders.begin(), line.riders.end());
    }
    if (options_.zoom >= kZoomForDetails) {
      for (const Figure& figure : figures) occupy(figure.rect);
      for (const Line& line : lines) paintLabels(line);
    }
    for (const Figure& figure : figures) {
      painter_.setOpacity(figure.mark == Mark::Added ? options_.arrival : 1);
      paintFigure(painter_, figure, *scene_.diagram, options_);
    }
    painter_.setOpacity(1);
  }

  // So far out, a box is a few pixels, and of very many only a sample can be seen.
  void paintSpecks() {
    constexpr std::size_t kMostSpecks = 4000;
    const Diagram& diagram = *scene_.diagram;
    painter_.setRenderHint(QPainter::Antialiasing, false);
    painter_.setPen(QPen(blend(theme().edge, theme().canvas, 0.4), 0));
    const std::vector<int> wires = diagram.wiresIn(options_.area);
    for (std::size_t i = 0; i < wires.size(); i += 1 + wires.size() / kMostSpecks) {
      const Wire& wire = diagram.wires()[wires[i]];
      if (!wire.route.withheld && scene_.find(wire.reader))
        painter_.drawPolyline(wire.route.points);
    }
    const std::vector<int> boxes = diagram.boxesIn(options_.area);
    for (std::size_t i = 0; i < boxes.size(); i += 1 + boxes.size() / kMostSpecks) {
      const Box& box = diagram.boxes()[boxes[i]];
      const auto figure = scene_.figureOf(box);
      if (!figure) continue;
      QColor color = figure->node
                         ? options_.overlay.coloring.of(*figure->graph, *figure->node)
                         : options_.overlay.coloring.ofGroup(box.group).value_or(theme().muted);
      if (figure->mark != Mark::None) color = colorOf(figure->mark);
      const QSizeF visible = box.rect.size().expandedTo(QSizeF(2, 1) / options_.zoom);
      painter_.fillRect(QRectF(box.rect.topLeft(), visible),
                        isSelected(box.id) ? theme().accent : color);
    }
  }

 private:
  bool isSelected(NodeId id) const { return options_.overlay.selection.contains(id); }
  bool hasAttention(NodeId id) const {
    return options_.hovered == id || (isSelected(id) && options_.overlay.selection.size() == 1);
  }

  void stroke(const QPainterPath& path, const QColor& color, double width, Qt::PenStyle style) {
    painter_.setBrush(Qt::NoBrush);
    painter_.setPen(QPen(color, std::max(width, 1 / options_.zoom), style, Qt::FlatCap));
    painter_.drawPath(path);
  }

  // The edges of a wide fan run through the same pixels, which need painting only once.
  QPainterPath newPartOf(const Route& route, const QColor& color) {
    const QRectF area = options_.area.adjusted(-kStubLength, 0, kStubLength, 0);
    QPainterPath path;
    for (qsizetype i = 1; i < route.points.size(); ++i) {
      const QPointF from = route.points[i - 1];
      const QPointF to = route.points[i];
      if (std::max(from.x(), to.x()) < area.left() || std::min(from.x(), to.x()) > area.right())
        continue;
      const QPolygonF part =
          from.x() == to.x() ? QPolygonF({from, to}) : visiblePartOf(from, to, area);
      const QPoint start = (part.front() * options_.zoom).toPoint();
      const QPoint end = (part.back() * options_.zoom).toPoint();
      if (traced_.insert(qHashMulti(0, start, end, color.rgb())).second) path.addPolygon(part);
    }
    return path;
  }

  void paintControlEdges(const Figure& box) {
    if (!box.node || (!options_.overlay.controlEdges && !hasAttention(box.id))) return;
    const auto connect = [&](NodeId from, NodeId to) {
      const Box* source = scene_.diagram->boxOf(from);
      const Box* reader = scene_.diagram->boxOf(to);
      if (source && reader)
        stroke(pathThrough({{source->rect.bottomRight() - QPointF(10, 0),
                             reader->rect.topRight() - QPointF(10, 0)}}),
               theme().edge, 1, Qt::DotLine);
    };
    for (const NodeId control : box.node->controls) connect(control, box.node->id);
    for (const Use& use : box.graph->uses(box.node->id))
      if (use.isControl()) connect(box.node->id, use.consumer);
  }

  int tensorsAlong(const Line& line) const {
    return line.wire->bundle < 0 ? 1 : scene_.diagram->tensorsIn(line.wire->bundle);
  }
  Layout layoutAlong(const Line& line) const {
    return tensorsAlong(line) > 1 ? Layout::Unknown : layoutInMemory(*line.graph, line.tensor);
  }

  // The layout that the edge has, if its reader takes it for the other.
  std::optional<Layout> conflictAlong(const Line& line) {
    if (line.ghost) return std::nullopt;
    const Node& reader = (*line.graph)[line.wire->reader];
    if (!conflicts_.contains(&reader)) conflicts_[&reader] = layoutConflictAt(*line.graph, reader);
    const std::optional<LayoutConflict>& conflict = conflicts_[&reader];
    return conflict && conflict->input == line.wire->input ? std::optional(conflict->given)
                                                           : std::nullopt;
  }

  void paintLine(const Line& line) {
    const Route& route = line.wire->route;
    const bool attended = hasAttention(line.wire->reader) || hasAttention(line.wire->source.node);
    QColor color =
        line.ghost ? blend(theme().removed, theme().canvas, 0.5) : theme().of(layoutAlong(line));
    if (conflictAlong(line)) color = theme().removed;
    const Qt::PenStyle style = line.ghost ? Qt::DotLine : Qt::SolidLine;
    const QPointF tip = route.points.back();
    const bool sweeps =
        !route.withheld && route.points.boundingRect().width() > 3 * options_.area.width();
    stroke(sweeps ? newPartOf(route, color) : pathOf(route), color,
           attended || tensorsAlong(line) > 1 ? 2.6 : 1.5, style);
    if (route.withheld && attended)
      stroke(pathThrough(
                 {{route.points.front() + QPointF(0, kStubLength), tip - QPointF(0, kStubLength)}}),
             color, 1.2, style);
    if (line.ghost || options_.zoom < kZoomForText) return;
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(color);
    painter_.drawConvexPolygon(QPolygonF({tip, tip + QPointF(-4, -7), tip + QPointF(4, -7)}));
  }

  // Thousands of edges may cross the picture, with their labels and riders far outside it.
  bool isNear(const QRectF& rect) const {
    constexpr QMarginsF kTwoLabels(400, 30, 400, 30);
    return rect.intersects(options_.area + kTwoLabels);
  }

  void occupy(const QRectF& rect) {
    if (isNear(rect)) occupied_.insert(0, rect);
  }

  // Leaves the label out where it would cover something.
  bool paintLabel(const QString& text, QPointF anchor, Qt::Alignment side, const QColor& color) {
    static const QFont kFont = uiFont(11);
    static const QFont kLarger = uiFont(13);
    const QFont& font = options_.zoom < kZoomForSmallPrint ? kLarger : kFont;
    const QFontMetricsF metrics(font);
    QRectF rect(0, 0, metrics.horizontalAdvance(text) + 6, 13);
    rect.moveCenter(anchor);
    if (side != Qt::AlignHCenter)
      rect.translate((side == Qt::AlignLeft ? 1 : -1) * (rect.width() / 2 + 4), 0);
    if (text.isEmpty() || !occupied_.find(rect).empty()) return false;
    if (!isNear(rect)) return true;
    occupy(rect);
    painter_.fillRect(rect, theme().canvas);
    painter_.setFont(font);
    painter_.setPen(color);
    painter_.drawText(QPointF(rect.left() + 3, rect.center().y() + metrics.capHeight() / 2), text);
    return true;
  }

  void paintLabels(const Line& line) {
    if (line.ghost) return;
    const Route& route = line.wire->route;
    const Graph& graph = *line.graph;
    const Layout layout = layoutAlong(line);
    const QColor color = layout == Layout::Unknown ? theme().muted : theme().of(layout);
    if (route.withheld) {
      const auto ending = [&](NodeId id) {
        constexpr int kLetters = 18;
        const int group = scene_.diagram->boxOf(id)->group;
        const QString name = oneLine(group > 0 ? scene_.diagram->groups()[group].label
                                               : std::string(shortName(graph[id].name, graph[id])));
        return name.size() > kLetters ? "…" + name.right(kLetters - 1) : name;
      };
      paintLabel(ending(line.wire->reader), route.points.front() + QPointF(0, kStubLength + 3),
                 Qt::AlignLeft, color);
      paintLabel(ending(line.wire->source.node), route.points.back() - QPointF(0, kStubLength + 3),
                 Qt::AlignRight, color);
      return;
    }
    if (const auto given = conflictAlong(line)) {
      const std::string warning =
          fmt::format("⚠ {} read as {}", toString(*given), toString(opposite(*given)));
      if (paintLabel(qt(warning), pointInGap(route, gapCount(route) - 1, 0.5), Qt::AlignHCenter,
                     theme().removed))
        return;
    }
    const QString text = qt(tensorsAlong(line) > 1 ? counted(tensorsAlong(line), "tensor")
                                                   : edgeCaption(graph, line.tensor));
    // A long edge is labelled near each end, beyond the gap that it shares with its siblings.
    const qsizetype gaps = gapCount(route);
    if (route.wraps) {
      paintLabel(text, pointInGap(route, gaps - 1, 0.45), Qt::AlignHCenter, color);
      return;
    }
    const QPointF first = pointInGap(route, gaps > 2 ? 1 : 0, 0.5);
    if (!paintLabel(text, first, Qt::AlignHCenter, color) && gaps <= 2)
      paintLabel(text, gaps == 2 ? (route.points[2] + route.points[3]) / 2 : first,
                 gaps == 2 ? Qt::AlignHCenter : Qt::AlignLeft, color);
    if (gaps > 6) paintLabel(text, pointInGap(route, gaps - 2, 0.5), Qt::AlignHCenter, color);
  }

  QPainter& painter_;
  const Scene& scene_;
  const PaintOptions& options_;
  Strips occupied_;
  std::unordered_map<const Node*, std::optional<LayoutConflict>> conflicts_;
  std::unordered_set<std::size_t> traced_;
};

}  // namespace

QPainterPath pathOf(const Route& route) {
  if (!route.withheld) return pathThrough(route.points);
  QPainterPath stubs;
  for (const auto& [end, along] : {std::pair(route.points.front(), kStubLength),
                                   std::pair(route.points.back(), -kStubLength)}) {
    stubs.moveTo(end);
    stubs.lineTo(end + QPointF(0, along));
    stubs.addEllipse(end + QPointF(0, along * 1.1), 2.5, 2.5);
  }
  return stubs;
}

void paintScene(QPainter& painter, const Scene& scene, const PaintOptions& options) {
  ScenePainter scenePainter(painter, scene, options);
  if (options.zoom < kZoomForCurves) return scenePainter.paintSpecks();
  scenePainter.paint();
}

}  // namespace grapnel
