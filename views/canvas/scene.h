#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "views/canvas/diagram.h"

namespace grapnel {

enum class Mark : std::uint8_t { None, Added, Removed, Changed };

// A node, or a closed group, where it is drawn.
struct Figure {
  NodeId id = 0;
  // Null for a group.
  const Node* node = nullptr;
  // The graph that the node is in.
  const Graph* graph = nullptr;
  int group = 0;
  QRectF rect;
  Mark mark = Mark::None;
  // Drawn only to show what was there.
  bool ghost = false;

  bool isPill() const { return rect.height() <= kPillSize.height(); }
};

// An edge where it is drawn.
struct Line {
  const Wire* wire = nullptr;
  const Graph* graph = nullptr;
  bool ghost = false;
  // The tensor along its middle, between the riders at its ends.
  Port tensor;
  std::vector<Figure> riders;
};

// What the canvas shows: a graph, with what differs from an earlier one marked. It is a value, and
// answers for an area in time that depends only on what is there.
struct Scene {
  // Both draws the later graph over ghosts of the earlier; the others are halves of a pair of
  // views.
  enum class Side : std::uint8_t { Both, Before, After };

  Scene() = default;
  // The diagram must cover the range.
  Scene(const History& history, int function, StepRange range,
        std::shared_ptr<const Diagram> placed);

  std::shared_ptr<const Diagram> diagram;
  Graph before;
  Graph after;
  std::set<int> changedGroups;
  Side side = Side::Both;

  Mark markOf(NodeId id) const;
  // The graph from which the node is drawn; null if it is not.
  const Graph* graphOf(NodeId id) const;
  const Node* find(NodeId id) const;

  std::optional<Figure> figureOf(const Box& box) const;
  std::vector<Figure> boxesIn(const QRectF& area) const;
  std::vector<Line> linesIn(const QRectF& area) const;
  // Boxes and riders.
  std::vector<Figure> figuresIn(const QRectF& area) const;

  // As in Roles.
  std::optional<NodeId> hostOf(NodeId id) const;
  // Whether a closed group holds the node, or it is left out.
  bool hides(NodeId id) const;
  // Where the node is drawn, or else its host or its group.
  std::optional<QRectF> rectOf(NodeId id) const;
  // Where a reader starts: the first input, or else the first box.
  QRectF entrance() const;
};

// A point on the curve that crosses gap number `gap` of a route, at `t` from 0 to 1.
QPointF pointInGap(const Route& route, qsizetype gap, double t);
qsizetype gapCount(const Route& route);

}  // namespace grapnel
