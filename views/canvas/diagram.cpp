#include "views/canvas/diagram.h"

#include <algorithm>
#include <map>

#include "core/analysis/work.h"
#include "views/canvas/captions.h"
#include "views/canvas/composite_boxes.h"
#include "views/canvas/frames.h"
#include "views/canvas/outline.h"
#include "views/placement/wrap.h"

namespace grapnel {

namespace {

std::set<Chore> choresHiddenAmong(int boxes) {
  constexpr int kMostBoxesWithGradients = 100;
  using enum Chore;
  std::set hidden{OtherSignatures, Initializers, Savers, Summaries};
  if (boxes > kMostBoxesWithGradients) hidden.insert({Gradients, Upkeep});
  return hidden;
}

}  // namespace

class DiagramBuilder {
 public:
  explicit DiagramBuilder(Diagram& diagram)
      : diagram_(diagram), roles_(diagram.roles_), closedAround_(diagram.groups_.size()) {
    for (int index = 1; index < diagram.groups_.size(); ++index) {
      const Group& group = diagram.groups_[index];
      const int outer = closedAround_[group.parent];
      closedAround_[index] = outer > 0 || diagram.folding_.isOpen(group) ? outer : index;
    }
  }

  void addGraph(const Graph& graph) {
    const std::vector<const Node*> nodes = graph.nodes();
    for (const Node* node : nodes) addBox(*node);
    for (const Node* node : nodes) addWires(graph, *node, false);
  }

  // `graph` is the one after the step.
  void addStep(const Graph& graph, const Step& step) {
    for (const Change& change : step.changes)
      if (change.after) addBox(*change.after);
    for (const Change& change : step.changes)
      if (change.after) rewire(graph, *change.after);
  }

  void weigh(const Graph& graph) {
    if (diagram_.folding_.mode != Folding::Mode::Grouped) return;
    for (const Node* node : graph.nodes()) {
      const Box* box = diagram_.boxOf(node->id);
      if (!box) continue;
      const Load load{parametersOf(graph, *node),
                      node->doesMultiplyAdds() ? presumedMultiplyAdds(graph, *node) : 0};
      diagram_.loads_[0] += load;
      if (box->group > 0) diagram_.loads_[box->group] += load;
    }
  }

  void finish(ViewShape view, const Progress& progress) {
    constexpr QMarginsF kRoomForLabels(110, 50, 110, 50);
    constexpr QMarginsF kHalfALabel(70, 0, 70, 0);
    const Placement placement = placeBoxes(view, progress);
    diagram_.columnLefts_ = placement.columnLefts;
    for (int i = 0; i < std::ssize(placement.boxes); ++i) {
      diagram_.boxes_[i].rect = placement.boxes[i];
      diagram_.boxStrips_.insert(i, placement.boxes[i]);
      diagram_.bounds_ |= placement.boxes[i];
    }
    for (int i = 0; i < std::ssize(paths_); ++i) {
      const Route& route = diagram_.wires_[i].route = joined(placement.routes, paths_[i]);
      if (route.withheld) {
        for (const QPointF end : {route.points.front(), route.points.back()})
          diagram_.wireStrips_.insert(i, QRectF(end, end) + kRoomForLabels);
      } else {
        diagram_.wireStrips_.insert(i, route.points.boundingRect() + kRoomForLabels);
        diagram_.bounds_ |= route.points.boundingRect() + kHalfALabel;
      }
    }
    diagram_.frames_ = frameOpenGroups(diagram_);
    for (int i = 0; i < std::ssize(diagram_.frames_); ++i) {
      diagram_.frameStrips_.insert(i, diagram_.frames_[i].rect);
      diagram_.bounds_ |= diagram_.frames_[i].rect;
    }
  }

 private:
  using Path = std::vector<int>;

  struct Bundle {
    int index = 0;
    int link = 0;
    std::set<Port> tensors;
  };

  // A drawing that is small enough to be seen whole is packed closer, and wrapped.
  Placement placeBoxes(ViewShape view, const Progress& progress) {
    constexpr QSizeF kUsualView(900, 680);
    constexpr QSizeF kLowView(1240, 310);
    constexpr std::size_t kMostWrappedGroups = 100;
    constexpr Spacing kClose{.rowGap = 44, .waypointWidth = 10};
    const bool isFlat = diagram_.folding_.mode == Folding::Mode::Flat;
    if (sizes_.size() > (isFlat ? kMostBoxesAtAGlance : kMostWrappedGroups))
      return place(sizes_, links_, progress);
    const Spacing spacing = hasRiders_ ? Spacing() : kClose;
    diagram_.wrappedFor_ = view;
    return wrapped(place(sizes_, links_, progress, spacing),
                   view == ViewShape::Low ? kLowView : kUsualView, spacing.rowGap);
  }

  double parametersOf(const Graph& graph, const Node& node) const {
    double parameters = 0;
    for (const Port input : node.inputs) {
      if (roles_[input.node] != Role::Folded) continue;
      const TensorType& given = graph.typeOf(input).presumed();
      const TensorType& type = given.contents.empty() ? given : given.contents[0];
      if (type.shape.rank() > 0 &&
          (isFloating(type.dtype) || type.quantization || byteSize(type.dtype) == 1))
        parameters += type.shape.leastElements();
    }
    return parameters;
  }

  int indexOf(NodeId id) const { return diagram_.boxIndices_.at(id); }
  bool isInGroup(NodeId id) const { return diagram_.boxes_[indexOf(id)].group > 0; }

  void addBox(const Node& node) {
    constexpr double kPadding = 6;
    constexpr QSizeF kGroupSize(216, 74);
    const Selection& only = diagram_.folding_.only;
    const bool isShown =
        only.empty() ? !diagram_.hides(roles_.choreOf(node.id)) : only.contains(node.id);
    if (roles_[node.id] != Role::Box || !isShown) return;
    const int group = closedAround_[diagram_.groups_.groupOf(node.id)];
    const int next = static_cast<int>(sizes_.size());
    const int wanted = group > 0 ? groupBoxes_.try_emplace(group, next).first->second : next;
    const int index = diagram_.boxIndices_.try_emplace(node.id, wanted).first->second;
    if (index == next) {
      diagram_.boxes_.push_back({node.id, group, {}});
      sizes_.emplace_back(kGroupSize * (group > 0 ? 1 : 0));
    }
    const int lines = shownWeights(roles_, node).empty() ? 1 : 2;
    sizes_[index] = sizes_[index].expandedTo(
        isPill(node) ? kPillSize
                     : QSizeF(kBoxWidth, kHeaderHeight + lines * kLineHeight + kPadding));
  }

  // The edges that a rider is on are those of the boxes after it.
  void rewire(const Graph& graph, const Node& node) {
    for (std::vector due{node.id}; !due.empty();) {
      const NodeId id = due.back();
      due.pop_back();
      addWires(graph, graph[id], true);
      if (!roles_.rides(id)) continue;
      for (const Use& use : graph.uses(id))
        if (!use.isControl()) due.push_back(use.consumer);
    }
  }

  void addWires(const Graph& graph, const Node& node, bool rewritten) {
    constexpr int kLongestFusion = 4;
    if (!diagram_.boxOf(node.id)) return;
    for (int input = 0; input < node.inputCount(); ++input) {
      const auto [source, riders] = roles_.trace(graph, node, input);
      if (!diagram_.boxOf(source.node)) continue;
      const Link link{indexOf(source.node), indexOf(node.id)};
      const bool bundled = isInGroup(source.node) || isInGroup(node.id);
      if ((bundled && link.from == link.to) || (rewritten && hasWire(source, node.id, input)))
        continue;

      hasRiders_ = hasRiders_ || !riders.empty();
      Wire wire{.source = source, .reader = node.id, .input = input};
      Path path =
          rewritten && !bundled ? vacatedPath(graph, source, node.id, kLongestFusion) : Path();
      if (bundled) {
        const Bundle& bundle = addToBundle(link, source);
        wire.bundle = bundle.index;
        path = {bundle.link};
      } else if (path.empty()) {
        path = {addLink(link)};
      }
      wiresInto_[node.id].push_back(static_cast<int>(paths_.size()));
      paths_.push_back(std::move(path));
      diagram_.wires_.push_back(std::move(wire));
    }
  }

  bool hasWire(Port source, NodeId reader, int input) {
    return std::ranges::any_of(wiresInto_[reader], [&](int wire) {
      return diagram_.wires_[wire].source == source && diagram_.wires_[wire].input == input;
    });
  }

  int addLink(Link link) {
    links_.push_back(link);
    return static_cast<int>(links_.size()) - 1;
  }

  const Bundle& addToBundle(Link link, Port tensor) {
    Bundle& bundle = bundles_[{link.from, link.to}];
    if (bundle.tensors.empty()) {
      bundle = {static_cast<int>(diagram_.bundleSizes_.size()), addLink(link)};
      diagram_.bundleSizes_.push_back(0);
    }
    if (bundle.tensors.insert(tensor).second) ++diagram_.bundleSizes_[bundle.index];
    return bundle;
  }

  // An edge that a fusion makes runs along the old ones, through the places of the removed nodes.
  Path vacatedPath(const Graph& graph, Port source, NodeId reader, int depth) {
    for (const int wire : wiresInto_[reader]) {
      const Port from = diagram_.wires_[wire].source;
      if (from == source) return paths_[wire];
      if (depth == 0 || graph.find(from.node) || isInGroup(from.node)) continue;
      Path path = vacatedPath(graph, source, from.node, depth - 1);
      if (path.empty()) continue;
      path.insert(path.end(), paths_[wire].begin(), paths_[wire].end());
      return path;
    }
    return {};
  }

  // Where two routes meet, the joint lies in the vacant place.
  static Route joined(const std::vector<Route>& routes, const Path& path) {
    Route route = routes[path.front()];
    for (std::size_t i = 1; i < path.size(); ++i) {
      const Route& next = routes[path[i]];
      route.withheld = route.withheld || next.withheld;
      route.wraps = route.wraps || next.wraps;
      route.points.removeLast();
      route.points << next.points.mid(1);
    }
    return route;
  }

  Diagram& diagram_;
  const Roles& roles_;
  // For each group, the outermost closed one that holds it or is it; 0 if there is none.
  std::vector<int> closedAround_;
  std::unordered_map<int, int> groupBoxes_;
  std::map<std::pair<int, int>, Bundle> bundles_;
  std::vector<QSizeF> sizes_;
  std::vector<Link> links_;
  // For each wire, the links that it runs along.
  std::vector<Path> paths_;
  std::unordered_map<NodeId, std::vector<int>> wiresInto_;
  bool hasRiders_ = false;
};

Diagram::Diagram(const History& history, int function, StepRange range, Folding folding,
                 const Progress& progress, int mostFlatBoxes, ViewShape view)
    : roles_(history, function, range), folding_(std::move(folding)) {
  resolveFolding(history, function, range, mostFlatBoxes);
  DiagramBuilder builder(*this);
  Model model = history.at(range.from);
  builder.addGraph(model.graph(function));
  for (int number = range.from + 1; number <= range.to; ++number) {
    const Step& step = history.step(number);
    if (step.function != function) continue;
    progress.check();
    applyStep(step, model);
    builder.addStep(model.graph(function), step);
  }
  builder.weigh(model.graph(function));
  builder.finish(view, progress);
}

void Diagram::resolveFolding(const History& history, int function, StepRange range,
                             int mostFlatBoxes) {
  constexpr int kMostFlatInModules = 30;
  using enum Folding::Mode;
  int boxes = 0;
  int inModules = 0;
  const auto count = [&](const Node* node) {
    if (roles_[node->id] != Role::Box) return;
    ++boxes;
    inModules += node->origin && !node->origin->scope().empty() ? 1 : 0;
    ++chores_[roles_.choreOf(node->id)];
  };
  std::ranges::for_each(history.at(range.from).graph(function).nodes(), count);
  for (int number = range.from + 1; number <= range.to; ++number)
    for (const Step& step = history.step(number); const Change& change : step.changes)
      if (step.function == function && change.added()) count(change.after.get());
  const bool hasNetwork = chores_.erase(Chore::None) > 0;

  if (!folding_.hidden && hasNetwork) folding_.hidden = choresHiddenAmong(boxes);
  for (const auto& [chore, members] : chores_) boxes -= hides(chore) ? members : 0;
  if (folding_.mode == Automatic)
    folding_.mode = boxes <= mostFlatBoxes && inModules <= kMostFlatInModules ? Flat : Grouped;
  if (!folding_.only.empty()) return;
  const std::set<Chore> hidden = folding_.hidden.value_or(std::set<Chore>());
  const std::vector<CompositeBox> composites =
      folding_.boxesComposites ? compositeBoxes(history, function, range, roles_, hidden)
                               : std::vector<CompositeBox>();
  if (folding_.mode == Flat) return groups_.add(composites);
  groups_ = Groups(Outline(history, function, range, roles_, hidden, composites));
  if (folding_.open.empty()) folding_.open = groups_.overview();
  groups_.add(composites);
}

int Diagram::columnOf(const QRectF& rect) const {
  return static_cast<int>(std::ranges::upper_bound(columnLefts_, rect.center().x()) -
                          columnLefts_.begin());
}

const Box* Diagram::boxOf(NodeId id) const {
  const auto found = boxIndices_.find(id);
  return found == boxIndices_.end() ? nullptr : &boxes_[found->second];
}

Selection Diagram::nodesOf(const Box& box) const {
  Selection nodes{box.id};
  if (box.group == 0) return nodes;
  for (const auto& [id, index] : boxIndices_)
    if (&boxes_[index] == &box) nodes.insert(id);
  return nodes;
}

}  // namespace grapnel
