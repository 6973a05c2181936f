#pragma once

#include <QString>
#include <optional>

#include "core/graph/node.h"

namespace grapnel {

class History;

// What a conversion has left of the source's ops, so that no file can be written.
struct Unconverted {
  // A sentence or two, and the page with each cause. Both are markup.
  QString brief;
  QString details;
  // The first such node, in the main graph.
  NodeId first = 0;
};

// Unset where the model at `position` is all of one format.
std::optional<Unconverted> unconvertedAt(const History& history, int position);

}  // namespace grapnel
