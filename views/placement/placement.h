#pragma once

// Sizes and links in, positions and lines out. The phases:
//
// 1. Each box gets a rank, its row. Links that run backwards or too far are withheld; the others
//    get a waypoint in each row that they cross.
// 2. The rows are cut into bands where few links cross, so that no problem is large.
// 3. Graphviz's dot orders and spaces each connected part of a band. Equal parts share one result.
// 4. Each part moves under the boxes that feed it, and unconnected graphs are packed side by side.

#include <QPolygonF>
#include <QRectF>
#include <vector>

#include "core/progress.h"

namespace grapnel {

// The room between two rows, for a label and a pill at each end.
constexpr double kRowGap = 66;

struct Spacing {
  double rowGap = kRowGap;
  // What a link takes of each row that it crosses.
  int waypointWidth = 60;
};

struct Link {
  int from = 0;
  int to = 0;
};

struct Route {
  // From the bottom of one box to the top of the other, to be joined by curves that leave and
  // arrive vertically.
  QPolygonF points;
  // It has only its two ends, and is to be drawn as stubs.
  bool withheld = false;
  // It leaves the foot of one column of a wrapped drawing for the head of another.
  bool wraps = false;
};

struct Placement {
  std::vector<QRectF> boxes;
  std::vector<Route> routes;
  // Where each column after the first begins, if it is wrapped.
  std::vector<double> columnLefts;
};

// May be called from any thread. Its time grows linearly with the boxes and links.
Placement place(const std::vector<QSizeF>& sizes, const std::vector<Link>& links,
                const Progress& progress = {}, Spacing spacing = {});

}  // namespace grapnel
