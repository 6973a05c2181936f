#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "views/canvas/groups.h"
#include "views/canvas/roles.h"
#include "views/canvas/strips.h"
#include "views/overlay.h"
#include "views/placement/placement.h"
#include "views/step_range.h"

namespace grapnel {

constexpr double kBoxWidth = 196;
constexpr double kHeaderHeight = 23;
constexpr double kLineHeight = 16;
constexpr QSizeF kPillSize(58, 17);
// So many can be read in one view.
constexpr int kMostBoxesAtAGlance = 24;
constexpr int kMostFlatBoxesInAFile = 400;

// What a small drawing is wrapped for. A view is low above an open panel.
enum class ViewShape : std::uint8_t { Usual, Low };

// How much of a graph is drawn node by node.
struct Folding {
  // Automatic is Flat for a small graph, and else Grouped into an overview.
  enum class Mode : std::uint8_t { Automatic, Flat, Grouped };

  Mode mode = Mode::Automatic;
  // The keys of the open groups; empty for an overview.
  std::set<std::string> open;
  // If not empty, all other nodes are left out.
  Selection only;
  // The chores that are left out. Unset for all, but for the gradients of a small graph.
  std::optional<std::set<Chore>> hidden;
  // In either mode, a composite that no step of the range touches is one box, until it is opened.
  bool boxesComposites = true;
  std::set<std::string> openComposites;

  bool isOpen(const Group& group) const {
    return (group.composite ? openComposites : open).contains(group.key);
  }
  void setOpen(const Group& group, bool opens) {
    std::set<std::string>& keys = group.composite ? openComposites : open;
    keys.erase(group.key);
    if (opens) keys.insert(group.key);
  }
  void setMode(Mode other) {
    mode = other;
    open.clear();
    only.clear();
  }

  bool operator==(const Folding&) const = default;
};

// What some nodes hold and do.
struct Load {
  double parameters = 0;
  double multiplyAdds = 0;

  void operator+=(const Load& other) {
    parameters += other.parameters;
    multiplyAdds += other.multiplyAdds;
  }
};

// The place of a node, or of a closed group; then `id` is one of its nodes.
struct Box {
  NodeId id = 0;
  int group = 0;
  QRectF rect;
};

// The place of an edge that exists at some step.
struct Wire {
  Port source;
  NodeId reader = 0;
  int input = 0;
  // Wires of one bundle join the same closed group and box, and are drawn as one.
  int bundle = -1;
  Route route;
};

// Surrounds boxes of an open group. A group whose boxes stand apart has several.
struct Frame {
  int group = 0;
  // A node of its first box.
  NodeId member = 0;
  QRectF rect;
};

// A place for every node and edge that one graph has during a range of steps. So as the user
// steps, nothing moves: things only appear and vanish.
class Diagram {
 public:
  // A graph with more than `mostFlatBoxes` is grouped, unless `folding` says otherwise.
  Diagram(const History& history, int function, StepRange range, Folding folding = {},
          const Progress& progress = {}, int mostFlatBoxes = kMostFlatBoxesInAFile,
          ViewShape view = ViewShape::Usual);

  const Roles& roles() const { return roles_; }
  const Groups& groups() const { return groups_; }
  // With nothing left automatic.
  const Folding& folding() const { return folding_; }
  // Those that the graph has, hidden or not, with the number of their boxes.
  const std::map<Chore, int>& chores() const { return chores_; }
  bool hides(Chore chore) const { return folding_.hidden && folding_.hidden->contains(chore); }
  const std::vector<Box>& boxes() const { return boxes_; }
  const std::vector<Wire>& wires() const { return wires_; }
  const std::vector<Frame>& frames() const { return frames_; }
  // Of a closed group, or with 0, of all that is drawn. Nothing unless the graph is grouped.
  Load loadOf(int group) const { return loads_.contains(group) ? loads_.at(group) : Load(); }
  int tensorsIn(int bundle) const { return bundleSizes_[bundle]; }
  const QRectF& bounds() const { return bounds_; }
  // Unset if it is too large to be wrapped, and so is the same in any view.
  std::optional<ViewShape> wrappedFor() const { return wrappedFor_; }
  // 0 unless the drawing is wrapped.
  int columnOf(const QRectF& rect) const;
  // The node's own box or that of its closed group; null if it has neither.
  const Box* boxOf(NodeId id) const;
  // 0 if there is none.
  int openGroupAround(const Box& box) const {
    const int group = box.group > 0 ? groups_[box.group].parent : groups_.groupOf(box.id);
    return groups_[group].composite || !groups_.isNearlyAll(group) ? group : 0;
  }
  // The node, or all that the closed group holds.
  Selection nodesOf(const Box& box) const;

  // Those that may touch the area, in the order of `boxes`, `wires` and `frames`.
  std::vector<int> boxesIn(const QRectF& area) const { return boxStrips_.find(area); }
  std::vector<int> wiresIn(const QRectF& area) const { return wireStrips_.find(area); }
  std::vector<int> framesIn(const QRectF& area) const { return frameStrips_.find(area); }

 private:
  friend class DiagramBuilder;

  void resolveFolding(const History& history, int function, StepRange range, int mostFlatBoxes);

  Roles roles_;
  Groups groups_;
  Folding folding_;
  std::map<Chore, int> chores_;
  std::vector<Box> boxes_;
  std::vector<Wire> wires_;
  std::vector<Frame> frames_;
  std::vector<int> bundleSizes_;
  std::unordered_map<int, Load> loads_;
  std::unordered_map<NodeId, int> boxIndices_;
  Strips boxStrips_;
  Strips wireStrips_;
  Strips frameStrips_;
  QRectF bounds_;
  std::optional<ViewShape> wrappedFor_;
  std::vector<double> columnLefts_;
};

}  // namespace grapnel
