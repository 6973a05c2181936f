#include "views/canvas/scene.h"

#include <algorithm>
#include <cmath>

namespace grapnel {
namespace {

std::optional<Trace> traceIn(const Graph& graph, const Roles& roles, const Wire& wire) {
  const Node* reader = graph.find(wire.reader).get();
  if (!reader || wire.input >= reader->inputCount()) return std::nullopt;
  Trace trace = roles.trace(graph, *reader, wire.input);
  return trace.source == wire.source ? std::optional(std::move(trace)) : std::nullopt;
}

// `earlier` riders already sit at that end.
QRectF riderRect(const Route& route, bool atSource, int earlier) {
  constexpr double kFromEnd = 0.15;
  constexpr double kAlongStub = 13;
  QPointF centre =
      pointInGap(route, atSource ? 0 : gapCount(route) - 1, atSource ? kFromEnd : 1 - kFromEnd);
  if (route.withheld)
    centre = atSource ? route.points.front() + QPointF(0, kAlongStub)
                      : route.points.back() - QPointF(0, kAlongStub);
  // The arrowhead needs room before the reader.
  centre += QPointF(earlier * (kPillSize.width() + 2), atSource ? -1 : -3);
  QRectF rect({}, kPillSize);
  rect.moveCenter(centre);
  return rect;
}

// A weight has no box of its own to bear a mark.
bool hasChangedWeight(const Scene& scene, const Graph& graph, const Node& node) {
  for (const Port input : node.inputs) {
    for (const Node* part = &graph[input.node]; scene.diagram->roles()[part->id] == Role::Folded;
         part = &graph.producer(*part, 0)) {
      if (scene.markOf(part->id) == Mark::Changed) return true;
      if (part->inputs.empty()) break;
    }
  }
  return false;
}

std::optional<Figure> figureAt(const Scene& scene, NodeId id, const QRectF& rect) {
  const Graph* graph = scene.graphOf(id);
  if (!graph) return std::nullopt;
  Mark mark = scene.markOf(id);
  if (mark == Mark::None && hasChangedWeight(scene, *graph, (*graph)[id])) mark = Mark::Changed;
  return Figure{.id = id,
                .node = &(*graph)[id],
                .graph = graph,
                .rect = rect,
                .mark = mark,
                .ghost = mark == Mark::Removed && scene.side == Scene::Side::Both};
}

std::optional<Line> lineOf(const Scene& scene, const Wire& wire) {
  const Roles& roles = scene.diagram->roles();
  const Graph& shown = scene.side == Scene::Side::Before ? scene.before : scene.after;
  const auto now = traceIn(shown, roles, wire);
  const auto earlier =
      scene.side == Scene::Side::Both ? traceIn(scene.before, roles, wire) : std::nullopt;
  if (!now && !earlier) return std::nullopt;
  Line line{&wire, now ? &shown : &scene.before, !now, wire.source, {}};

  std::vector<NodeId> riders = now ? now->riders : std::vector<NodeId>();
  for (const NodeId id : riders)
    if (roles[id] == Role::RiderAtSource) line.tensor = {id, 0};
  if (earlier)
    std::ranges::copy_if(earlier->riders, std::back_inserter(riders),
                         [&](NodeId id) { return !shown.find(id); });
  int atEnd[2] = {};
  for (const NodeId id : riders) {
    const bool atSource = roles[id] == Role::RiderAtSource;
    if (const auto rider =
            figureAt(scene, id, riderRect(wire.route, atSource, atEnd[atSource ? 0 : 1]++)))
      line.riders.push_back(*rider);
  }
  return line;
}

}  // namespace

qsizetype gapCount(const Route& route) { return route.points.size() / 2 - 1; }

QPointF pointInGap(const Route& route, qsizetype gap, double t) {
  const QPointF from = route.points[2 * gap + 1];
  const QPointF to = route.points[2 * gap + 2];
  // A cubic whose two control points lie at half height.
  return {std::lerp(from.x(), to.x(), t * t * (3 - 2 * t)),
          std::lerp(from.y(), to.y(), t * (1.5 - t * (1.5 - t)))};
}

Scene::Scene(const History& history, int function, StepRange range,
             std::shared_ptr<const Diagram> placed)
    : diagram(std::move(placed)),
      before(history.at(range.from).graph(function)),
      after(history.at(range.to).graph(function)) {
  if (diagram->groups().size() == 1) return;
  for (int number = range.from + 1; number <= range.to; ++number)
    for (const Change& change : history.step(number).changes)
      if (const Box* box = diagram->boxOf(change.id);
          box && box->group > 0 && markOf(change.id) != Mark::None)
        changedGroups.insert(box->group);
}

Mark Scene::markOf(NodeId id) const {
  const NodePtr& was = before.find(id);
  const NodePtr& is = after.find(id);
  if (was == is) return Mark::None;
  if (!was || !is) return is ? Mark::Added : Mark::Removed;
  return sameDefinition(*was, *is) ? Mark::None : Mark::Changed;
}

const Graph* Scene::graphOf(NodeId id) const {
  if (side != Side::Before && after.find(id)) return &after;
  return side != Side::After && before.find(id) ? &before : nullptr;
}

const Node* Scene::find(NodeId id) const {
  const Graph* graph = graphOf(id);
  return graph ? &(*graph)[id] : nullptr;
}

std::optional<Figure> Scene::figureOf(const Box& box) const {
  if (box.group == 0) return figureAt(*this, box.id, box.rect);
  return Figure{.id = box.id,
                .group = box.group,
                .rect = box.rect,
                .mark = changedGroups.contains(box.group) ? Mark::Changed : Mark::None};
}

std::vector<Figure> Scene::boxesIn(const QRectF& area) const {
  std::vector<Figure> figures;
  for (const int index : diagram->boxesIn(area))
    if (const auto figure = figureOf(diagram->boxes()[index])) figures.push_back(*figure);
  return figures;
}

std::vector<Line> Scene::linesIn(const QRectF& area) const {
  std::vector<Line> lines;
  std::set<int> bundlesDrawn;
  for (const int index : diagram->wiresIn(area)) {
    const Wire& wire = diagram->wires()[index];
    auto line = bundlesDrawn.contains(wire.bundle) ? std::nullopt : lineOf(*this, wire);
    if (!line || (wire.bundle >= 0 && line->ghost)) continue;
    if (wire.bundle >= 0) bundlesDrawn.insert(wire.bundle);
    if (wire.bundle >= 0 && diagram->tensorsIn(wire.bundle) > 1) line->riders.clear();
    lines.push_back(std::move(*line));
  }
  std::ranges::stable_partition(lines, &Line::ghost);
  return lines;
}

std::vector<Figure> Scene::figuresIn(const QRectF& area) const {
  std::vector<Figure> figures = boxesIn(area);
  for (const Line& line : linesIn(area))
    std::ranges::copy_if(line.riders, std::back_inserter(figures),
                         [&](const Figure& rider) { return rider.rect.intersects(area); });
  return figures;
}

std::optional<NodeId> Scene::hostOf(NodeId id) const {
  const Graph* graph = graphOf(id);
  return graph ? diagram->roles().hostOf(*graph, id) : std::nullopt;
}

bool Scene::hides(NodeId id) const {
  const auto host = hostOf(id);
  return host && (!diagram->boxOf(*host) || diagram->boxOf(*host)->group > 0);
}

std::optional<QRectF> Scene::rectOf(NodeId id) const {
  const auto host = hostOf(id);
  const Box* box = host ? diagram->boxOf(*host) : nullptr;
  if (!box) return std::nullopt;
  if (diagram->roles().rides(id))
    for (const Line& line : linesIn(box->rect))
      for (const Figure& rider : line.riders)
        if (rider.id == id) return rider.rect;
  return box->rect;
}

QRectF Scene::entrance() const {
  const auto key = [&](const Box& box) {
    const Node* node = box.group > 0 ? nullptr : find(box.id);
    const bool isInput = node && node->op->category == Category::Input &&
                         !after.uses(box.id).empty() &&
                         diagram->roles().choreOf(box.id) == Chore::None;
    return std::tuple(!isInput, !isInput || node->output().shape.rank() < 3, box.rect.top(),
                      box.rect.left());
  };
  const auto first = std::ranges::min_element(diagram->boxes(), {}, key);
  return first == diagram->boxes().end() ? QRectF() : first->rect;
}

}  // namespace grapnel
