#include "views/canvas/hit.h"

#include <QPainterPathStroker>

#include "views/canvas/captions.h"
#include "views/canvas/frames.h"
#include "views/canvas/scene_painter.h"

namespace grapnel {

Hit hitTest(const Scene& scene, QPointF point, double reach) {
  const QRectF spot(point - QPointF(1, 1), QSizeF(2, 2));
  if (const std::vector<Figure> figures = scene.figuresIn(spot); !figures.empty())
    return {.figure = figures.back()};
  QPainterPathStroker stroker;
  stroker.setWidth(2 * reach);
  for (const Line& line : scene.linesIn(spot)) {
    const Route& route = line.wire->route;
    if (line.ghost || !stroker.createStroke(pathOf(route)).contains(point)) continue;
    const bool nearSource = (point - route.points.front()).manhattanLength() <
                            (point - route.points.back()).manhattanLength();
    return {.otherEnd = nearSource ? line.wire->reader : line.wire->source.node, .wire = line.wire};
  }
  for (const int index : scene.diagram->framesIn(spot))
    if (const Frame& frame = scene.diagram->frames()[index]; titleOf(frame).contains(point))
      return {.title = &frame};
  return {};
}

Selection nodesOf(const Scene& scene, const Figure& figure) {
  Selection nodes =
      figure.node ? Selection{figure.id} : scene.diagram->nodesOf(*scene.diagram->boxOf(figure.id));
  std::erase_if(nodes, [&](NodeId id) { return !scene.find(id); });
  return nodes;
}

MenuSubject subjectOf(const Scene& scene, const Hit& hit) {
  if (hit.title) return {.group = hit.title->group};
  if (hit.figure && !hit.figure->node) return {.group = hit.figure->group};
  if (hit.figure && !hit.figure->ghost) return {.node = hit.figure->id};
  const Wire* wire = hit.wire;
  if (!wire || (wire->bundle >= 0 && scene.diagram->tensorsIn(wire->bundle) > 1)) return {};
  return {.edge = MenuSubject::Edge{scene.find(wire->reader)->inputs[wire->input], wire->reader,
                                    wire->input}};
}

std::string describe(const Scene& scene, const Hit& hit) {
  const Groups& groups = scene.diagram->groups();
  if (hit.title) return "Close " + groups[hit.title->group].label;
  if (hit.otherEnd) return "Go to " + scene.find(*hit.otherEnd)->name;
  if (!hit.figure) return "";
  const Node* node = hit.figure->node;
  if (node) return node->op->name + " " + node->name;
  const Group& group = groups[hit.figure->group];
  return group.label + ": " + sizeCaption(group) + ". Double-click or zoom in to open it.";
}

}  // namespace grapnel
